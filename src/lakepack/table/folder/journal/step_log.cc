#include "lakepack/table/folder/journal/step_log.h"

#include <fmt/format.h>

#include "lakepack/store/transfer.h"

namespace lakepack {
namespace {

std::string KeyOf(const Journal& journal, std::string_view kind, uint64_t number) {
  return fmt::format("{}_{}-{:010}.jsonl", journal.Folder(Area::kSteps), kind, number);
}

}  // namespace

StepLog::StepLog(const StateDirectory& state, const Uri& table) : journal_(state.JournalOf(table.prefix)) {
  const std::vector<std::string> listed = ListKeys(journal_.store(), journal_.Folder(Area::kSteps));
  const std::set<std::string> keys(listed.begin(), listed.end());
  while (keys.contains(KeyOf(journal_, "step", count_ + 1))) ++count_;
  last_is_done_ = keys.contains(KeyOf(journal_, "done", count_));
  for (uint64_t number = count_; number > 0 && (steps_.empty() || !steps_.back().starts_table); --number)
    steps_.push_back(journal_.ReadStep(KeyOf(journal_, "step", number)));
  std::ranges::reverse(steps_);
}

bool StepLog::HasPublished(const StateDirectory& state) const {
  if (steps_.empty()) return false;
  if (steps_.size() > 1 || last_is_done_) return true;
  const Batch batch{.id = steps_.back().batch};
  return std::ranges::any_of(state.List(Area::kReceipts) | std::views::keys, [&](const std::string& folder) {
    return state.JournalOf(folder).FindPublished(batch).has_value();
  });
}

void StepLog::Add(Step step) {
  step.starts_table = steps_.empty();
  const std::string key = KeyOf(journal_, "step", count_ + 1);
  // A retry is refused by its own first try, if only the reply to that was lost.
  if (!journal_.store().Put(key, Encode(step), Precondition::Absent()) &&
      journal_.ReadStep(key).batch != step.batch) {
    throw Error(ErrorKind::kHeld,
                "another run is repartitioning into the same place; try again when it has finished");
  }
  ++count_;
  steps_.push_back(std::move(step));
  last_is_done_ = false;
}

void StepLog::FinishLast() {
  journal_.store().Put(KeyOf(journal_, "done", count_), Blob("{}\n"), Precondition::Absent());
  last_is_done_ = true;
}

}  // namespace lakepack
