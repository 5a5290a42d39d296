#include <gtest/gtest.h>

#include <numeric>

#include "lakepack/base/text.h"
#include "lakepack/base/threads/memory_budget.h"
#include "lakepack/base/threads/thread_pool.h"
#include "lakepack/base/units.h"
#include "tests/support/errors.h"

namespace lakepack::test {
namespace {

using namespace std::chrono_literals;

TEST(Units, ReadsSizesInBothBases) {
  EXPECT_EQ(ParseSize("256MiB"), 268'435'456);
  EXPECT_EQ(ParseSize("256MB"), 256'000'000);
  EXPECT_EQ(ParseSize("1.5 gib"), 1'610'612'736);
  EXPECT_EQ(ParseSize("4096"), 4096);
  for (const char* bad : {"", "MB", "-1", "12X", "1e9", "1MB2", "99999999999TB"}) {
    EXPECT_TRUE(Throws(ErrorKind::kUsage, "is not a size", [&] { ParseSize(bad); })) << bad;
  }
}

TEST(Units, ReadsDurations) {
  EXPECT_EQ(ParseDuration("15m"), 15min);
  EXPECT_EQ(ParseDuration("7d"), 168h);
  EXPECT_EQ(ParseDuration("1h30m"), 90min);
  EXPECT_EQ(ParseDuration("0"), 0s);
  for (const char* bad : {"", "15", "m", "-1s", "3 fortnights", "999999d"}) {
    EXPECT_TRUE(Throws(ErrorKind::kUsage, "is not a duration", [&] { ParseDuration(bad); })) << bad;
  }
}

TEST(Units, WritesForPeople) {
  EXPECT_EQ(FormatSize(1023), "1023 B");
  EXPECT_EQ(FormatSize(1536), "1.5 KiB");
  EXPECT_EQ(FormatSize(256 * kMiB), "256 MiB");
  EXPECT_EQ(Counted(41'822, "file"), "41,822 files");
  EXPECT_EQ(FormatDollars(2), "$2.00");
  EXPECT_EQ(FormatDollars(0.00084), "$0.00084");
}

TEST(Text, KeysCannotDriveATerminal) {
  EXPECT_EQ(Printable("a\x1b[2J\n\xC2\x9B\xFF"), "a\\x1b[2J\\x0a\\xc2\\x9b\\xff");
  EXPECT_EQ(Printable("día=日本😀"), "día=日本😀");
  EXPECT_FALSE(IsPlainText("\xED\xA0\x80"));  // A surrogate.
  EXPECT_FALSE(IsPlainText("\xC0\xAF"));      // An overlong slash.
}

TEST(Text, DecodesOnlyWholeEscapes) { EXPECT_EQ(PercentDecode("a%20b+%3A%zz%4"), "a b+:%zz%4"); }

TEST(Concurrency, NestedLoopsVisitEachIndexOnce) {
  for (const size_t threads : {0, 1, 3}) {
    ThreadPool pool(threads);
    std::vector<int> visits(400);
    pool.ParallelFor(20, [&](size_t outer) {
      pool.ParallelFor(20, [&](size_t inner) { ++visits[(outer * 20) + inner]; });
    });
    EXPECT_EQ(visits, std::vector<int>(400, 1));
  }
}

TEST(Concurrency, FailuresReachTheCaller) {
  ThreadPool pool(3);
  const auto fail = [](size_t index) {
    if (index == 7) ThrowBadInput("seven");
  };
  EXPECT_TRUE(Throws(ErrorKind::kBadInput, "seven", [&] { pool.ParallelFor(100, fail); }));
  TaskGroup group(pool);
  for (size_t i = 0; i < 10; ++i) group.Run([=] { fail(i); });
  EXPECT_TRUE(Throws(ErrorKind::kBadInput, "seven", [&] { group.Wait(); }));
}

TEST(Concurrency, ABudgetIsNeverExceeded) {
  MemoryBudget budget(100);
  std::atomic<uint64_t> held = 0;
  ThreadPool(8).ParallelFor(2000, [&](size_t i) {
    const MemoryBudget::Reservation reservation(budget, i % 130);
    EXPECT_LE(held += reservation.bytes(), 100);
    std::this_thread::yield();
    held -= reservation.bytes();
  });
}

}  // namespace
}  // namespace lakepack::test
