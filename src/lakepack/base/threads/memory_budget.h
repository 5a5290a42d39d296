#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <list>
#include <mutex>

namespace lakepack {

/// Bytes that threads reserve before they allocate, first come first served. Thread-safe.
///
/// The holder of a reservation must not ask the same budget for another, which is what rules out deadlock.
class MemoryBudget {
 public:
  /// Waits for `bytes`, or for the whole budget if that is less, and holds them while it lives.
  class Reservation {
   public:
    /// If `gives_up` comes to hold while it waits, it takes what is free, and at least the floor of the
    /// budget.
    Reservation(MemoryBudget& budget, uint64_t bytes, const std::function<bool()>& gives_up = {});
    ~Reservation() { budget_.Release(budget_.reserved_, bytes_); }
    Reservation(const Reservation&) = delete;
    Reservation& operator=(const Reservation&) = delete;

    uint64_t bytes() const { return bytes_; }

   private:
    MemoryBudget& budget_;
    uint64_t bytes_ = 0;
  };

  /// Shrinks the budget while it lives, and never waits. It is for memory that is in use already, or whose
  /// holder goes at a caller's pace.
  class Allowance {
   public:
    /// It takes as much of `wanted` as is free, but at least `least`.
    Allowance(MemoryBudget& budget, uint64_t wanted, uint64_t least);
    Allowance(MemoryBudget& budget, uint64_t bytes) : Allowance(budget, bytes, bytes) {}
    ~Allowance() { budget_.Release(budget_.allowed_, bytes_); }
    Allowance(const Allowance&) = delete;
    Allowance& operator=(const Allowance&) = delete;

    uint64_t bytes() const { return bytes_; }

   private:
    MemoryBudget& budget_;
    uint64_t bytes_ = 0;
  };

  /// `least` is its floor, below which no allowance shrinks it.
  explicit MemoryBudget(uint64_t total, uint64_t least = 0) : total_(total), least_(least) {}

  uint64_t total() const { return total_; }

 private:
  uint64_t capacity() const { return std::max(total_ - std::min(total_, allowed_), least_); }
  void Release(uint64_t& held, uint64_t bytes);

  const uint64_t total_;
  const uint64_t least_;
  std::mutex mutex_;
  std::condition_variable changed_;
  uint64_t reserved_ = 0;
  uint64_t allowed_ = 0;
  std::list<const Reservation*> waiting_;
};

}  // namespace lakepack
