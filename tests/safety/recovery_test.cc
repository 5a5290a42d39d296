// What recovery does with each thing that it can find, when others have meddled too.

#include <gtest/gtest.h>

#include "lakepack/commands/recover.h"
#include "lakepack/table/folder/journal/lease.h"
#include "tests/support/errors.h"
#include "tests/support/lake.h"

namespace lakepack::test {
namespace {

const std::string kControlKey = "_lakepack/journal/t/day=1/_control.json";
const std::string kInput = "t/day=1/part-001.parquet";

class Recovery : public testing::Test {
 protected:
  Recovery() : lake(Oddities::OfMinio()) { lake.AddFiles("day=1", 3); }

  Phase phase() {
    const GetResult control = lake.memory().Get({.key = kControlKey});
    return control.status == GetStatus::kOk ? ParseControl(control.body).phase : Phase::kIdle;
  }

  void DieWhen(const std::function<bool()>& condition) {
    bool dead = false;
    lake.Compact(Lake::Options(), [&](Operation /*operation*/, const std::function<void()>& send) {
      dead = dead || condition();
      if (dead) throw Error(ErrorKind::kFailed, "dead");
      send();
    });
    ASSERT_TRUE(dead);
  }

  void DieIn(Phase wanted) {
    DieWhen([&] { return phase() == wanted; });
  }

  // The same bytes give the same ETag, so only the time shows it.
  void Rewrite(const std::string& key) { lake.memory().Put(key, Blob(lake.Contents().at(key)), {}); }

  void ExpectRecovery(SwapOutcome outcome, size_t files) {
    const RunResult result = lake.Recover();
    ASSERT_EQ(result.exit_code(), ExitCode::kDone) << Problems(result);
    EXPECT_EQ(result.partitions.at(0).recovered.value().outcome, outcome);
    EXPECT_EQ(lake.Keys().size(), files);
    EXPECT_TRUE(lake.HasEachRowOnce());
    EXPECT_TRUE(lake.IsAtRest());
  }

  void ExpectConflict(std::string_view words) {
    const auto before = lake.Contents();
    EXPECT_TRUE(IsError(lake.Recover().partitions.at(0).problem, ErrorKind::kConflict, words));
    EXPECT_EQ(lake.Compact().exit_code(), ExitCode::kHeldOrConflict);
    EXPECT_EQ(lake.Contents(), before);

    EXPECT_EQ(Recover(*lake.Start(), {.table = Lake::Table(), .request = {.abandon = true}}).exit_code(),
              ExitCode::kDone);
    EXPECT_EQ(lake.Contents(), before);
    EXPECT_TRUE(lake.IsAtRest());
  }

  Lake lake;
};

TEST_F(Recovery, AbortsOnlyItsOwnUndecidedUploads) {
  const UploadTarget theirs{"t/day=1/part-900.parquet"};
  const std::string id = lake.memory().BeginUpload(theirs, {});
  DieWhen([&] { return lake.memory().unfinished_uploads() == 2; });
  EXPECT_EQ(lake.Recover().exit_code(), ExitCode::kDone);
  EXPECT_EQ(lake.memory().unfinished_uploads(), 1);
  EXPECT_EQ(lake.memory().ListUploads(theirs), std::vector{id});
  EXPECT_EQ(lake.Keys().size(), 3);
}

TEST_F(Recovery, GoesOnFromCommitting) {
  DieIn(Phase::kCommitting);
  ExpectRecovery(SwapOutcome::kCommitted, 1);
}

TEST_F(Recovery, RollsBackIfTheUploadHasGone) {
  DieIn(Phase::kCommitting);
  const SwapPlan plan = ParseSwapPlan(Blob(lake.Contents("_lakepack/journal/t/day=1/_plan").begin()->second));
  lake.memory().AbortUpload({}, plan.outputs.at(0).upload_id);
  ExpectRecovery(SwapOutcome::kRolledBack, 3);
}

TEST_F(Recovery, RollsBackAPublishedOutputIfAnInputWasDeleted) {
  DieWhen([&] { return lake.Keys().size() == 4; });
  lake.Expire(kInput);
  ExpectRecovery(SwapOutcome::kRolledBack, 2);
}

TEST_F(Recovery, RollsBackIfAnInputWasReplaced) {
  DieIn(Phase::kCommitting);
  Rewrite(kInput);
  ExpectRecovery(SwapOutcome::kRolledBack, 3);
}

TEST_F(Recovery, FinishesTheDeletes) {
  DieIn(Phase::kDeleting);
  lake.memory().Delete(std::array{Deletion{kInput}});
  ExpectRecovery(SwapOutcome::kCommitted, 1);
}

TEST_F(Recovery, DeletesNothingIfTheOutputHasGone) {
  DieIn(Phase::kDeleting);
  lake.memory().Delete(std::array{Deletion{lake.Keys().back()}});
  ExpectConflict("has gone");
}

TEST_F(Recovery, DeletesNothingIfAnInputWasReplacedAfterTheDecision) {
  DieIn(Phase::kDeleting);
  Rewrite(kInput);
  ExpectConflict(kInput + " was replaced");
}

TEST_F(Recovery, ChangesNothingUnderAJournalFromALaterRelease) {
  lake.memory().Put(kControlKey, Blob("{\"format\":\"lakepack-control\",\"version\":2}\n"), {});
  EXPECT_TRUE(IsError(lake.Compact().partitions.at(0).problem, ErrorKind::kConflict, "upgrade lakepack"));
  EXPECT_EQ(lake.Keys().size(), 3);
}

TEST_F(Recovery, WaitsForTheLeaseUnlessForced) {
  DieIn(Phase::kDeleting);
  EXPECT_TRUE(IsError(lake.Compact().partitions.at(0).problem, ErrorKind::kHeld, "recover --force"));
  const Time start = lake.clock().Now();
  Recover(*lake.Start(), {.table = Lake::Table(), .request = {.force = true}});
  EXPECT_LT(lake.clock().Now() - start, Lease::kTerm / 10);

  lake.AddFiles("day=1", 2);
  DieIn(Phase::kDeleting);
  ExpectRecovery(SwapOutcome::kCommitted, 1);
  EXPECT_GT(lake.clock().Now() - start, Lease::kTerm * 9 / 10);
}

TEST_F(Recovery, ARivalWithAnotherStateFolderCausesARollback) {
  bool dead = false;
  const auto rival = Intercept(lake.store(), [&](Operation operation, const std::function<void()>& send) {
    if (operation == Operation::kBeginUpload) DieIn(Phase::kCommitting);
    if (dead) throw Error(ErrorKind::kFailed, "dead");
    send();
    dead = operation == Operation::kCompleteUpload;
  });
  const RunSettings elsewhere{.state = Uri{Scheme::kS3, "lake", "elsewhere/"}};
  RunCompaction(*lake.Start(rival, elsewhere), Lake::Options());
  EXPECT_TRUE(lake.Recover().partitions.at(0).recovered.value().cause.contains("different --state"));
  Recover(*lake.Start({}, elsewhere), {.table = Lake::Table()});
  EXPECT_TRUE(lake.HasEachRowOnce());
}

TEST_F(Recovery, DeletesNothingFromATableThatHasSinceBeenConverted) {
  DieIn(Phase::kDeleting);
  lake.memory().Put("t/_delta_log/0.json", Blob("{}"), {});
  const auto before = lake.Contents();
  EXPECT_TRUE(IsError(lake.Recover().partitions.at(0).problem, ErrorKind::kConflict, "_delta_log"));
  EXPECT_EQ(lake.Contents(), before);
}

TEST_F(Recovery, ALateUnconditionalWriteCannotCauseTheOnlyCopyToBeRolledBack) {
  DieIn(Phase::kDeleting);
  lake.memory().Delete(std::array{Deletion{kInput}});
  Control late = ParseControl(lake.memory().Get({.key = kControlKey}).body);
  late.phase = Phase::kCommitting;
  lake.memory().Put(kControlKey, Encode(late), {});
  const RunResult result = Recover(*lake.Start({}, {.single_writer = true}), {.table = Lake::Table()});
  EXPECT_TRUE(IsError(result.partitions.at(0).problem, ErrorKind::kConflict, "the only copy"));
  EXPECT_TRUE(lake.NoRowIsMissing());
}

TEST_F(Recovery, ARunWithAnotherStateSeesASwapThatIsOpenInTheUsualPlace) {
  DieIn(Phase::kDeleting);
  const RunSettings elsewhere{.state = Uri{Scheme::kS3, "lake", "elsewhere/"}};
  CompactOptions options = Lake::Options();
  EXPECT_TRUE(Throws(ErrorKind::kConflict, "without --state",
                     [&] { RunCompaction(*lake.Start({}, elsewhere), options); }));
  options.output = Lake::Copy();
  RunCompaction(*lake.Start({}, elsewhere), options);
  EXPECT_TRUE(lake.HasEachRowOnce(Lake::Copy()));
}

TEST_F(Recovery, OneUnreadableControlObjectHoldsUpNoOtherPartition) {
  DieIn(Phase::kDeleting);
  lake.memory().Put("_lakepack/journal/t/day=0/_control.json", Blob("junk"), {});
  EXPECT_EQ(lake.Recover().exit_code(), ExitCode::kHeldOrConflict);
  EXPECT_TRUE(lake.HasEachRowOnce());
}

TEST_F(Recovery, IsAskedForWhateverBreaksOffASwap) {
  const RunResult result =
      lake.Compact(Lake::Options(), [&](Operation operation, const std::function<void()>& send) {
        if (operation == Operation::kDelete && phase() == Phase::kDeleting) throw std::bad_alloc();
        send();
      });
  EXPECT_TRUE(IsError(result.partitions.at(0).problem, ErrorKind::kUnsettled, "lakepack recover"));
  ExpectRecovery(SwapOutcome::kCommitted, 1);
}

// Refuses to delete the keys under a prefix.
class NoDeletes final : public StoreWrapper {
 public:
  NoDeletes(std::shared_ptr<ObjectStore> inner, std::string prefix)
      : StoreWrapper(std::move(inner)), prefix_(std::move(prefix)) {}

  std::vector<DeleteStatus> Delete(std::span<const Deletion> deletions) override {
    std::vector<DeleteStatus> results;
    for (const Deletion& each : deletions)
      results.push_back(each.key.starts_with(prefix_) ? DeleteStatus::kDenied
                                                      : inner()->Delete({&each, 1}).front());
    return results;
  }

 private:
  std::string prefix_;
};

TEST_F(Recovery, NothingIsPublishedWithoutPermissionToDelete) {
  const RunResult result =
      RunCompaction(*lake.Start(std::make_shared<NoDeletes>(lake.store(), "t/")), Lake::Options());
  EXPECT_TRUE(IsError(result.partitions.at(0).problem, ErrorKind::kDenied, "may not delete"));
  EXPECT_EQ(result.exit_code(), ExitCode::kFailed);
  EXPECT_EQ(lake.Keys().size(), 3);
}

TEST_F(Recovery, APlanWhoseDeletesAreDeniedIsKeptHoweverOld) {
  const auto denying = std::make_shared<NoDeletes>(lake.store(), kInput);
  for (int year = 0; year < 2; ++year) {
    const RunResult result = RunCompaction(*lake.Start(denying), Lake::Options());
    EXPECT_TRUE(IsError(result.partitions.at(0).problem, ErrorKind::kUnsettled, "rows are doubled"));
    EXPECT_EQ(result.exit_code(), ExitCode::kPartlyDone);
    lake.clock().Sleep(std::chrono::days(365));
  }
  ExpectRecovery(SwapOutcome::kCommitted, 1);
}

}  // namespace
}  // namespace lakepack::test
