#pragma once

#include <algorithm>
#include <condition_variable>
#include <cstdint>
#include <mutex>

namespace lakepack {

/// Bytes that threads reserve before they allocate, first come first served. Thread-safe.
///
/// A holder must not ask the same budget for more, which is what rules out deadlock.
class MemoryBudget {
 public:
  /// Waits for `bytes`, or for the whole budget if that is less, and holds them while it lives.
  class Reservation {
   public:
    Reservation(MemoryBudget& budget, uint64_t bytes)
        : budget_(budget), bytes_(std::min(bytes, budget.total_)) {
      std::unique_lock lock(budget_.mutex_);
      const uint64_t ticket = budget_.next_ticket_++;
      budget_.changed_.wait(lock, [&] { return budget_.serving_ == ticket && budget_.free_ >= bytes_; });
      budget_.free_ -= bytes_;
      ++budget_.serving_;
      budget_.changed_.notify_all();
    }

    ~Reservation() {
      const std::scoped_lock lock(budget_.mutex_);
      budget_.free_ += bytes_;
      budget_.changed_.notify_all();
    }

    Reservation(const Reservation&) = delete;
    Reservation& operator=(const Reservation&) = delete;

    uint64_t bytes() const { return bytes_; }

   private:
    MemoryBudget& budget_;
    const uint64_t bytes_;
  };

  explicit MemoryBudget(uint64_t total) : total_(total), free_(total) {}

  uint64_t total() const { return total_; }

 private:
  const uint64_t total_;
  std::mutex mutex_;
  std::condition_variable changed_;
  uint64_t free_;
  uint64_t next_ticket_ = 0;
  uint64_t serving_ = 0;
};

}  // namespace lakepack
