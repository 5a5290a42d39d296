#include "lakepack/store/listing/parallel_listing.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "lakepack/base/clock.h"
#include "lakepack/base/random.h"
#include "lakepack/base/text.h"
#include "lakepack/base/units.h"
#include "lakepack/store/listing/key_ranges.h"
#include "tests/support/errors.h"
#include "tests/support/lake.h"

namespace lakepack::test {
namespace {

using Keys = std::vector<std::string>;

// A thousand pages of these are as hard to divide as a million keys, and far quicker to make.
constexpr size_t kPage = 20;

std::string Day(size_t number) {
  return FormatDate(FromEpochSeconds((19'000 + static_cast<int64_t>(number)) * 86'400));
}

Keys Layout(const std::string& name, size_t count) {
  Random random(1);
  Keys keys;
  for (size_t i = 0; i < count; ++i) {
    const std::map<std::string, std::function<std::string()>> layouts = {
        {"Numbered", [&] { return fmt::format("t/part-{:07}-{}", i, random.Id(8)); }},
        {"Random", [&] { return "t/" + random.Id(32); }},
        {"Hourly",
         [&] { return fmt::format("t/dt={}/hour={:02}/{}", Day(i / 48), i / 2 % 24, random.Id(8)); }},
        {"Daily", [&] { return fmt::format("t/dt={}/part-{:05}", Day(i / 100), i % 100); }},
        {"Stream",
         [&] {
           return fmt::format("t/dt={0}/s-1-{0}-{1:02}-{2:02}-00-{3}", Day(i / 120), i / 5 % 24, i % 5 * 12,
                              random.Id(8));
         }},
        {"ByUser", [&] { return fmt::format("t/user={}/données {}", i / 3, i % 3); }},
        {"Tables", [&] {
           return fmt::format("t/{}/dt={}/p{}", "bdfhkmprtw"[std::countr_zero(i + 1) % 10], Day(i / 60),
                              i % 60);
         }}};
    keys.push_back(layouts.at(name)());
  }
  std::ranges::sort(keys);
  return keys;
}

struct Outcome {
  Keys keys;
  size_t rounds = 0;
  size_t requests = 0;
  bool consistent = true;
};

// In lock step: every request of a round is sent before any is answered. `keys` are in the store's own order.
Outcome Simulate(const Keys& keys, const std::function<size_t(const std::string&)>& first_after) {
  KeyRanges ranges({.prefix = "t/"}, 64);
  Outcome outcome;
  for (; !ranges.finished(); ++outcome.rounds) {
    std::vector<KeyRanges::Step> steps;
    while (const auto step = ranges.Next()) steps.push_back(*step);
    for (const auto& [range, request] : steps) {
      EXPECT_TRUE(IsPlainText(request.start_after));
      const size_t first =
          request.token.empty() ? first_after(request.start_after) : std::stoul(request.token);
      ListPage page{.next_token = first + kPage < keys.size() ? std::to_string(first + kPage) : ""};
      for (size_t i = first; i < std::min(keys.size(), first + kPage); ++i)
        page.objects.push_back({.key = keys[i]});
      for (ObjectInfo& object : ranges.Accept(range, std::move(page)))
        outcome.keys.push_back(std::move(object.key));
      ++outcome.requests;
    }
  }
  std::ranges::sort(outcome.keys);
  outcome.consistent = ranges.consistent();
  return outcome;
}

Outcome Simulate(const Keys& keys) {
  return Simulate(keys,
                  [&](const std::string& key) { return std::ranges::upper_bound(keys, key) - keys.begin(); });
}

class Layouts : public testing::TestWithParam<std::string> {};

TEST_P(Layouts, AThousandPagesTakeUnderATenthOfTheRounds) {
  const Keys keys = Layout(GetParam(), 1000 * kPage);
  const Outcome outcome = Simulate(keys);
  EXPECT_TRUE(outcome.consistent);
  EXPECT_EQ(outcome.keys, keys);
  EXPECT_LT(outcome.rounds, 100);
  EXPECT_LE(outcome.requests, 1500);
}

TEST_P(Layouts, NoLengthTakesMoreThanHalfAsManyRequestsAgain) {
  for (size_t count = 1; count < 40 * kPage; count += 19) {
    const Keys keys = Layout(GetParam(), count);
    const Outcome outcome = Simulate(keys);
    const size_t pages = CeilDiv(count, kPage);
    EXPECT_EQ(outcome.keys, keys);
    EXPECT_LE(outcome.requests, pages <= 5 ? pages : pages * 3 / 2) << count;
  }
}

INSTANTIATE_TEST_SUITE_P(KeyRanges, Layouts,
                         testing::Values("Numbered", "Random", "Hourly", "Daily", "Stream", "ByUser",
                                         "Tables"));

TEST(KeyRanges, NoticesAStoreThatIgnoresOrMisplacesTheStart) {
  const Keys keys = Layout("Random", 100 * kPage);
  EXPECT_FALSE(Simulate(keys, [](const std::string&) { return 0; }).consistent);
  EXPECT_FALSE(Simulate(keys, [&](const std::string& key) {
                 return key.empty() ? 0 : std::ranges::upper_bound(keys, key) - keys.begin() + 1;
               }).consistent);
}

class ConcurrentListing : public testing::Test {
 protected:
  ConcurrentListing() {
    for (const std::string& key : keys) memory->Put(key, Blob("x"), {});
  }

  Keys List(ObjectStore& store) {
    Keys listed;
    for (ObjectInfo& object : ListObjects(store, pool, {.prefix = "t/"}))
      listed.push_back(std::move(object.key));
    return listed;
  }

  const Keys keys = Layout("Hourly", 100 * kPage);
  const std::shared_ptr<MemoryStore> memory = std::make_shared<MemoryStore>(SystemClock(), kPage);
  ThreadPool pool{8};
};

TEST_F(ConcurrentListing, GivesEachKeyOnceThroughEmptyPagesAndFromAFullPool) {
  FaultyStore store(memory, {.empty_truncated_page = 0.2}, 1);
  pool.ParallelFor(pool.max_threads(), [&](size_t) { EXPECT_EQ(List(store), keys); });
}

TEST_F(ConcurrentListing, BeginsAgainIfTheRangesDoNotMeet) {
  struct SkipsOne final : StoreWrapper {
    using StoreWrapper::StoreWrapper;
    ListPage List(const ListRequest& request) override {
      ListPage page = StoreWrapper::List(request);
      if (!request.start_after.empty() && request.token.empty() && !page.objects.empty()) {
        page.objects.erase(page.objects.begin());
        ++skipped;
      }
      return page;
    }
    std::atomic<int> skipped = 0;
  } store(memory);
  EXPECT_EQ(List(store), keys);
  EXPECT_GT(store.skipped, 0);
}

TEST_F(ConcurrentListing, OneFailedRequestFailsItAll) {
  std::atomic<int> requests = 0;
  const auto store = Intercept(memory, [&](auto /*request*/, const auto& send) {
    if (++requests == 40) throw Error(ErrorKind::kDenied, "not this one");
    send();
  });
  EXPECT_TRUE(Throws(ErrorKind::kDenied, "not this one", [&] { List(*store); }));
}

}  // namespace
}  // namespace lakepack::test
