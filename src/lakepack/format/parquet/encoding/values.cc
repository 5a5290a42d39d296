#include "lakepack/format/parquet/encoding/values.h"

#include "lakepack/base/error.h"

namespace lakepack::pq {
namespace {

[[noreturn]] void TooShort() { ThrowBadInput("a page holds fewer values than its header says"); }

// `width` is a constant for the common sizes, which turns the copy into one move.
void GatherFixed(const char* dictionary, std::span<const uint32_t> indices, auto width, char* out) {
  for (const size_t index : indices) {
    std::memcpy(out, dictionary + (index * width), width);
    out += width;
  }
}

}  // namespace

Values ParsePlain(std::string_view plain, uint32_t count, uint32_t width, Arena& arena) {
  if (uint64_t{count} * (width == 0 ? 4 : width) > plain.size()) TooShort();
  if (width != 0) return {plain.data(), nullptr, count, width};
  const std::span<uint32_t> offsets = arena.Allocate<uint32_t>(size_t{count} + 1);
  uint64_t next = 0;
  for (uint32_t i = 0; i < count; ++i) {
    if (next + 4 > plain.size()) TooShort();
    offsets[i] = next;
    next += uint64_t{4} + Load<uint32_t>(plain.data() + next);
  }
  if (next > plain.size()) TooShort();
  offsets[count] = next;
  return {plain.data(), offsets.data(), count, 0};
}

Values Gather(const Values& dictionary, std::span<const uint32_t> indices, Arena& arena) {
  const uint64_t size = GatheredSize(dictionary, indices);
  if (size > INT32_MAX) throw Error(ErrorKind::kFailed, "one row holds more than the 2 GiB that a page can");
  char* out = arena.Allocate<char>(size).data();
  Values values{out, nullptr, static_cast<uint32_t>(indices.size()), dictionary.width};
  if (dictionary.width == 4) {
    GatherFixed(dictionary.data, indices, std::integral_constant<size_t, 4>(), out);
  } else if (dictionary.width == 8) {
    GatherFixed(dictionary.data, indices, std::integral_constant<size_t, 8>(), out);
  } else if (dictionary.width != 0) {
    GatherFixed(dictionary.data, indices, size_t{dictionary.width}, out);
  } else {
    uint32_t* offsets = arena.Allocate<uint32_t>(indices.size() + 1).data();
    values.offsets = offsets;
    *offsets = 0;
    for (const uint32_t index : indices) {
      const uint32_t length = dictionary.offsets[index + 1] - dictionary.offsets[index];
      std::memcpy(out + *offsets, dictionary.data + dictionary.offsets[index], length);
      offsets[1] = offsets[0] + length;
      ++offsets;
    }
  }
  return values;
}

uint64_t GatheredSize(const Values& dictionary, std::span<const uint32_t> indices) {
  if (dictionary.width != 0) return indices.size() * dictionary.width;
  uint64_t size = 0;
  for (const uint32_t index : indices) size += dictionary.offsets[index + 1] - dictionary.offsets[index];
  return size;
}

}  // namespace lakepack::pq
