#include "lakepack/base/threads/memory_budget.h"

#include <algorithm>

namespace lakepack {

MemoryBudget::Reservation::Reservation(MemoryBudget& budget, uint64_t bytes,
                                       const std::function<bool()>& gives_up)
    : budget_(budget) {
  std::unique_lock lock(budget.mutex_);
  const auto place = budget.waiting_.insert(budget.waiting_.end(), this);
  const auto is_granted = [&] {
    return place == budget.waiting_.begin() &&
           budget.reserved_ + std::min(bytes, budget.capacity()) <= budget.capacity();
  };
  while (!is_granted() && !(gives_up && gives_up()))
    budget.changed_.wait_for(lock, std::chrono::milliseconds(100));
  bytes_ = std::min(
      bytes, std::max(budget.capacity() - std::min(budget.capacity(), budget.reserved_), budget.least_));
  budget.reserved_ += bytes_;
  budget.waiting_.erase(place);
  budget.changed_.notify_all();
}

MemoryBudget::Allowance::Allowance(MemoryBudget& budget, uint64_t wanted, uint64_t least) : budget_(budget) {
  const std::scoped_lock lock(budget.mutex_);
  const uint64_t free = budget.total_ - std::min(budget.total_, budget.allowed_ + budget.reserved_);
  bytes_ = std::max(least, std::min(wanted, free));
  budget.allowed_ += bytes_;
}

void MemoryBudget::Release(uint64_t& held, uint64_t bytes) {
  const std::scoped_lock lock(mutex_);
  held -= bytes;
  changed_.notify_all();
}

}  // namespace lakepack
