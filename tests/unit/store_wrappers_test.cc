#include <gtest/gtest.h>

#include "lakepack/store/wrappers/limited_store.h"
#include "lakepack/store/wrappers/retrying_store.h"
#include "tests/support/errors.h"
#include "tests/support/lake.h"

namespace lakepack::test {
namespace {

// How many times a request that always fails in this way is sent.
int TriesAfter(ErrorKind kind, bool has_answered) {
  Lake lake;
  Random random(1);
  int tries = has_answered ? -1 : 0;
  Stop stop(lake.clock());
  RetryingStore store(Intercept(lake.store(),
                                [&](Operation /*operation*/, const std::function<void()>& send) {
                                  if (++tries > 0) throw Error(kind, "no");
                                  send();
                                }),
                      lake.clock(), random, stop);
  if (has_answered) store.List({});
  EXPECT_TRUE(Throws(kind, "no", [&] { store.List({}); }));
  return tries;
}

TEST(Retries, StopAtOnceForWhatWillNotPass) { EXPECT_EQ(TriesAfter(ErrorKind::kDenied, true), 1); }

TEST(Retries, GiveUpSoonOnAServerThatHasNeverAnswered) {
  EXPECT_EQ(TriesAfter(ErrorKind::kUnreachable, false), 2);
  EXPECT_EQ(TriesAfter(ErrorKind::kRetry, false), 7);
  EXPECT_EQ(TriesAfter(ErrorKind::kThrottled, false), 20);
  EXPECT_EQ(TriesAfter(ErrorKind::kUnreachable, true), 20);
}

TEST(Limiter, BacksOffOnSlowDownAndRecovers) {
  FakeClock clock;
  Limiter limiter(clock, 64, 0);
  for (const size_t allowed : {32, 16, 8, 4, 4}) {
    EXPECT_THROW(limiter.Run([] { throw Error(ErrorKind::kThrottled, "SlowDown"); }), Error);
    EXPECT_EQ(limiter.allowed_in_flight(), allowed);
  }
  for (int i = 0; i < 3000; ++i) limiter.Run([] {});
  EXPECT_EQ(limiter.allowed_in_flight(), 64);
}

TEST(Limiter, SpacesRequestsToTheRate) {
  FakeClock clock;
  Limiter limiter(clock, 64, 50);
  const Time start = clock.Now();
  for (int i = 0; i <= 100; ++i) limiter.Run([] {});
  EXPECT_NEAR(Seconds(clock.Now() - start), 2, 0.01);
}

TEST(Concurrency, TheLimiterBoundsRequestsInFlight) {
  Limiter limiter(SystemClock(), 3, 0);
  std::atomic<int> in_flight = 0;
  ThreadPool(12).ParallelFor(1000, [&](size_t /*index*/) {
    limiter.Run([&] {
      EXPECT_LE(++in_flight, 3);
      std::this_thread::yield();
      --in_flight;
    });
  });
}

TEST(Meter, CountsEveryTry) {
  Lake lake({.slow_down = 0.3});
  lake.AddFiles("day=1", 6);
  uint64_t sent = 0;
  const auto run =
      lake.Start(Intercept(lake.store(), [&](Operation /*operation*/, const std::function<void()>& send) {
        ++sent;
        send();
      }));
  RunCompaction(*run, Lake::Options());
  EXPECT_GT(lake.store()->strikes(), 0);
  EXPECT_EQ(run->request_counts().total(), sent);
}

}  // namespace
}  // namespace lakepack::test
