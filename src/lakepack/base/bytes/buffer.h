#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string_view>
#include <utility>

namespace lakepack {

/// Reads a value from unaligned memory, in the machine's (little-endian) order.
template <typename T>
T Load(const char* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof(T));
  return value;
}

/// Growable bytes that, unlike a string's or vector's, are not zeroed before they are filled.
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(std::string_view bytes) { Append(bytes); }
  Buffer(Buffer&& other) noexcept { *this = std::move(other); }
  Buffer& operator=(Buffer&& other) noexcept {
    data_ = std::move(other.data_);
    size_ = std::exchange(other.size_, 0);
    capacity_ = std::exchange(other.capacity_, 0);
    return *this;
  }

  char* data() { return data_.get(); }
  const char* data() const { return data_.get(); }
  size_t size() const { return size_; }
  size_t capacity() const { return capacity_; }
  bool empty() const { return size_ == 0; }
  std::string_view view() const { return {data(), size_}; }

  void Clear() { size_ = 0; }

  /// Drops all but the first `size` bytes.
  void Truncate(size_t size) { size_ = size; }

  void Reserve(size_t capacity) {
    if (capacity <= capacity_) return;
    auto larger = std::make_unique_for_overwrite<char[]>(capacity);
    if (size_ > 0) std::memcpy(larger.get(), data_.get(), size_);
    data_ = std::move(larger);
    capacity_ = capacity;
  }

  /// Adds `count` bytes for the caller to fill. Earlier pointers into the buffer become invalid.
  char* Extend(size_t count) {
    if (size_ + count > capacity_) Reserve(std::max(size_ + count, capacity_ + (capacity_ / 2) + 64));
    return data() + std::exchange(size_, size_ + count);
  }

  void Append(std::string_view bytes) {
    if (!bytes.empty()) std::memcpy(Extend(bytes.size()), bytes.data(), bytes.size());
  }

  template <typename T>
  void AppendRaw(T value) {
    std::memcpy(Extend(sizeof(T)), &value, sizeof(T));
  }

  /// Appends `value` as an unsigned LEB128 varint.
  void AppendVarint(uint64_t value) {
    for (; value >= 0x80; value >>= 7) AppendRaw(static_cast<uint8_t>(value | 0x80));
    AppendRaw(static_cast<uint8_t>(value));
  }

 private:
  std::unique_ptr<char[]> data_;
  size_t size_ = 0;
  size_t capacity_ = 0;
};

}  // namespace lakepack
