#include "lakepack/store/listing/parallel_listing.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "lakepack/store/listing/key_ranges.h"

namespace lakepack {
namespace {

// At 25 ms a request this is 2,500 LISTs a second, which leaves a prefix half of its rate for live queries.
constexpr size_t kMostRanges = 64;

// The caller works through the ranges itself, and the pool only helps, so a busy pool cannot stall it. A
// helper may start after the caller has returned. It then finds no step, and touches nothing but this.
class Listing : public std::enable_shared_from_this<Listing> {
 public:
  Listing(ObjectStore& store, ThreadPool& pool, const ListRequest& request, const ListingSink& sink,
          size_t width)
      : store_(store), pool_(pool), sink_(sink), ranges_(request, width) {}

  const KeyRanges& Run() {
    std::unique_lock lock(mutex_);
    while (true) {
      Work(lock);
      if (in_flight_ == 0) break;
      changed_.wait(lock);
    }
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
    return ranges_;
  }

 private:
  void Work(std::unique_lock<std::mutex>& lock) {
    while (!failed_) {
      const std::optional<KeyRanges::Step> step = ranges_.Next();
      if (!step) return;
      ++in_flight_;
      try {
        CallHelpers();
        Take(*step, lock);
      } catch (...) {
        if (!lock.owns_lock()) lock.lock();
        if (!std::exchange(failed_, true)) failure_ = std::current_exception();
      }
      --in_flight_;
      changed_.notify_one();
    }
  }

  void Take(const KeyRanges::Step& step, std::unique_lock<std::mutex>& lock) {
    lock.unlock();
    ListPage page = store_.List(step.request);
    lock.lock();
    std::vector<ObjectInfo> objects = ranges_.Accept(step.range, std::move(page));
    lock.unlock();
    {
      const std::scoped_lock one_at_a_time(sink_mutex_);
      sink_.add(objects);
    }
    objects = std::vector<ObjectInfo>();
    lock.lock();
  }

  void CallHelpers() {
    for (; helpers_called_ < ranges_.ready(); ++helpers_called_) {
      pool_.Post([self = shared_from_this()] {
        std::unique_lock lock(self->mutex_);
        --self->helpers_called_;
        self->Work(lock);
      });
    }
  }

  ObjectStore& store_;
  ThreadPool& pool_;
  const ListingSink& sink_;
  std::mutex sink_mutex_;
  std::mutex mutex_;
  std::condition_variable changed_;
  KeyRanges ranges_;
  size_t in_flight_ = 0;
  size_t helpers_called_ = 0;  // And not yet started.
  bool failed_ = false;
  std::exception_ptr failure_;  // The caller takes it, so that no late helper frees it.
};

}  // namespace

ListingOrder ListInParallel(ObjectStore& store, ThreadPool& pool, const ListRequest& request,
                            const ListingSink& sink) {
  const bool ordered = store.traits().lists_in_order;
  const size_t width = ordered ? std::min(kMostRanges, pool.max_threads()) : 1;
  const auto listing = std::make_shared<Listing>(store, pool, request, sink, width);
  const KeyRanges& ranges = listing->Run();
  if (ranges.consistent())
    return ordered && !ranges.was_split() ? ListingOrder::kInKeyOrder : ListingOrder::kAnyOrder;
  sink.restart();
  std::make_shared<Listing>(store, pool, request, sink, 1)->Run();
  return ListingOrder::kAnyOrder;
}

std::vector<ObjectInfo> ListObjects(ObjectStore& store, ThreadPool& pool, const ListRequest& request) {
  std::vector<ObjectInfo> all;
  ListInParallel(
      store, pool, request,
      {.add = [&](std::span<ObjectInfo> objects) { std::ranges::move(objects, std::back_inserter(all)); },
       .restart = [&] { all.clear(); }});
  std::ranges::sort(all, {}, &ObjectInfo::key);
  return all;
}

}  // namespace lakepack
