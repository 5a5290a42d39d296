#include "lakepack/commands/doctor/trial.h"

#include <fmt/format.h>

#include "lakepack/commands/compact/compact.h"
#include "lakepack/commands/undo.h"
#include "lakepack/store/transfer.h"

namespace lakepack {
namespace {

// Hides what lies above the scratch folder, which may be inside a table that must not be compacted.
class ScratchStore final : public StoreWrapper {
 public:
  ScratchStore(ObjectStore& inner, std::string table, std::string state)
      : StoreWrapper({std::shared_ptr<ObjectStore>(), &inner}),
        table_(std::move(table)),
        state_(std::move(state)) {}

  ListPage List(const ListRequest& request) override {
    return request.prefix.starts_with(table_) || request.prefix.starts_with(state_) ? inner()->List(request)
                                                                                    : ListPage();
  }
  std::optional<std::vector<BucketRule>> GetRules(BucketSetting /*setting*/) override {
    return std::vector<BucketRule>();
  }

 private:
  const std::string table_;
  const std::string state_;
};

class Trial {
 public:
  Trial(Session& session, const Uri& scratch, Uri state)
      : session_(session),
        store_(session.tables().store_of(scratch)),
        state_(std::move(state)),
        table_(scratch.At(scratch.prefix + "table/")) {}

  void Compact() {
    // They have no ending, so that no reader's pattern takes them for data.
    for (const auto [number, row] : std::views::enumerate(rows_))
      store_.Put(fmt::format("{}part-{:05}", table_.prefix, number), Blob(row), {});
    Session run = Start();
    run_id_ = run.runtime().run_id;
    CompactOptions options{
        .table = table_, .filter = {.assume_plain = true}, .keep_originals = std::chrono::hours(1)};
    options.files.sizes.min_files = 2;
    options.files.sizes.min_age = {};
    Compaction compaction(run, options);
    compaction.AcceptHazards();
    Observer silent;
    Expect(compaction.Run(silent), {fmt::format("{}", fmt::join(rows_, ""))});
  }

  void UndoCompaction() {
    Session run = Start();
    Undo undo(run, table_, run_id_, {.assume_plain = true});
    undo.AcceptHazards();
    Expect(undo.Run(), rows_);
  }

 private:
  // A run of its own, whose requests count as the doctor's.
  Session Start() const {
    SessionSettings settings = session_.settings();
    settings.state = state_;
    settings.trace = nullptr;
    return Session(settings, {.open_store = [this](const Uri& uri) {
                     return std::make_shared<ScratchStore>(session_.tables().store_of(uri), table_.prefix,
                                                           state_.prefix);
                   }});
  }

  void Expect(const RunResult& result, const std::vector<std::string>& wanted) const {
    for (const PartitionResult& partition : result.partitions) {
      if (partition.problem) throw Error(*partition.problem);
    }
    std::vector<std::string> found;
    for (const std::string& key : ListKeys(store_, table_.prefix))
      found.push_back(store_.Get({.key = key}).body.ToString());
    if (std::ranges::is_permutation(found, wanted)) return;
    const Skips skipped = RunTotals(result).skipped;
    throw Error(ErrorKind::kFailed,
                skipped.empty() ? "the table's files are not what they should be"
                                : WhyLeft(skipped.begin()->second.names.front(), skipped.begin()->first));
  }

  const std::vector<std::string> rows_ = {"{\"id\":1}\n", "{\"id\":2}\n", "{\"id\":3}\n"};
  Session& session_;
  ObjectStore& store_;
  const Uri state_;
  const Uri table_;
  std::string run_id_;
};

}  // namespace

void TryCompaction(Session& session, const Uri& scratch, const Uri& state, Checklist& list) {
  constexpr auto kSection = Check::Section::kCompaction;
  constexpr const char* kUndo = "Undo brings the three back, byte for byte";
  Trial trial(session, scratch, state);
  if (list.Run(kSection, "Three small files are merged into one, and deleted", [&] { trial.Compact(); })
          .status == Check::Status::kOk) {
    list.Run(kSection, kUndo, [&] { trial.UndoCompaction(); });
  } else {
    list.Skip(kSection, kUndo, "Nothing was merged.");
  }
}

}  // namespace lakepack
