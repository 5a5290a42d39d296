#include "lakepack/commands/write/write.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "lakepack/base/text.h"
#include "lakepack/commands/compact/compact_options.h"
#include "lakepack/model/hive/layout.h"
#include "lakepack/table/open_table.h"

namespace lakepack {
namespace {

using std::chrono::milliseconds;

constexpr size_t kMostFoldersAtOnce = 16;
constexpr Duration kRetryInterval = std::chrono::seconds(5);
// Longer than a dead run's lease lasts.
constexpr Duration kLongestWaitForLease = std::chrono::minutes(2);

bool IsHeld(const Spool::Backlog& backlog) {
  return backlog.problem && backlog.problem->kind() == ErrorKind::kHeld;
}

// Waiting may mend these, so later rows of the folder keep their order behind them.
bool MayPass(const Spool::Backlog& backlog) {
  return !backlog.problem || IsHeld(backlog) || backlog.problem->transient() ||
         backlog.problem->kind() == ErrorKind::kUnsettled;
}

Run& Publishing(Run& run) {
  run.stop().Enter(Stop::Stage::kPublishing);
  return run;
}

std::string Environment(const char* name) {
  const char* const value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::string SpoolHome(Run& run, const Table& table, const Uri& uri, const std::string& name) {
  const std::string base = SpoolBase(run, table.NearbySpoolDir(uri.prefix));
  Require(!base.empty(),
          "give --spool-dir, a folder that outlasts a restart, for the records that are not yet published");
  const std::string home = Spool::HomeOf(base, name);
  Require(!uri.Contains(Uri::Parse(home)),
          "--spool-dir lies inside the table, where readers would take it for data");
  return home;
}

std::string PlaceOf(const RunSettings& settings, const Uri& table) {
  std::string endpoint = table.local() ? "" : settings.aws.endpoint_url;
  for (const char* name : {"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"}) {
    if (endpoint.empty() && !table.local()) endpoint = Environment(name);
  }
  return fmt::format("endpoint '{}' and state '{}'", endpoint,
                     settings.state ? settings.state->ToString() : "");
}

}  // namespace

// A temporary folder would not do, since it may not outlast a restart.
std::string SpoolBase(Run& run, const std::string& nearby) {
  std::string base = run.settings().spool_dir;
  if (base.empty()) base = nearby;
  if (base.empty() && Environment("XDG_STATE_HOME").starts_with('/'))
    base = Environment("XDG_STATE_HOME") + "/lakepack";
  if (base.empty() && Environment("HOME").starts_with('/'))
    base = Environment("HOME") + "/.local/state/lakepack";
  return base.empty() ? base : base + "/spools";
}

TableWriter::TableWriter(Run& run, WriteOptions options)
    : run_(Publishing(run)),
      loaded_(OpenTable(run, Checked(options).table,
                        {Use::kWrite, {.assume_plain = options.request.assume_plain}})),
      root_(loaded_.snapshot.root),
      options_(FitToTable(std::move(options), run_, loaded_.snapshot)),
      checks_(run, loaded_.table->store(), loaded_.snapshot, options_),

      workspace_(WorkspaceOf(run)),
      job_{run,
           *loaded_.in_place,
           root_,
           run.SpoolDir(loaded_.table->NearbySpoolDir(root_.prefix)),
           checks_.store(),
           std::bind_front(&WriteChecks::ProtectionOf, &checks_),
           std::bind_front(&WriteChecks::PartitionOf, &checks_),
           options_.request.assume_plain,
           options_.keep_originals.value_or(kUsualKeepOriginals)} {
  loaded_.table->CheckWritable();
  const SpoolHeader header{run.id(), options_.table.ToString(), PlaceOf(run.settings(), root_),
                           options_.settings};
  spools_ = Spool::OpenAll(SpoolHome(run, *loaded_.table, root_, header.table), header, warnings_);
  // Whoever made one of these has died, or is this run, after a release that failed.
  for (const std::unique_ptr<Spool>& spool : spools_) run.NoteDeadRun(spool->header().id);
  for (const std::unique_ptr<Spool>& spool : std::span(spools_).first(spools_.size() - 1)) {
    if (!spool->is_accepted()) spool->backlogs().clear();
    records_.recovered += spool->rows();
    if (options_.publishes_overtaken) spool->SetOvertaken(false);
    Drain(*spool, /*waits=*/false);
  }
  if (!run.concurrent()) return;
  ticker_.emplace(std::clamp<Duration>(options_.max_delay / 10, milliseconds(10), milliseconds(500)),
                  [this] { PublishDue(); });
}

void TableWriter::Accept(const Frame& frame) {
  if (frame.rows == 0) return;
  {
    const std::scoped_lock lock(mutex_);
    CheckPublishable(frame.shape);
    checks_.CheckFolders(frame);
    spools_.back()->Append(frame, run_.clock().Now());
    records_.accepted += frame.rows;
  }
  PublishDue();
}

// Rows that could never be published must not be accepted.
void TableWriter::CheckPublishable(const std::shared_ptr<const pq::Shape>& shape) {
  if (std::ranges::any_of(shapes_, [&](const auto& known) { return known.shape->MergesWith(*shape); }))
    return;
  const Arrangement& arrangement = options_.settings.arrangement;
  ForEachNamedColumn(arrangement, [&](const std::string& name, std::string_view flag) {
    shuffle::FlatColumn::Require(*shape, name, flag, "the records");
  });
  for (const Order* order : {&arrangement.sort_by, &arrangement.key, &arrangement.latest_by})
    std::ignore = shuffle::KeyEncoder(*shape, *order);
  std::ignore = shuffle::RowTest(*shape, arrangement.delete_when);
  std::vector<pq::Unifier::Example> shapes = shapes_;
  shapes.push_back({shape, shapes.empty() ? "the first" : "these records"});
  if (arrangement.folds()) {
    const auto key_of = [&](const auto& each) {
      return shuffle::KeyEncoder(*each.shape, arrangement.key).signature();
    };
    const std::vector<std::string> reasons = pq::Unifier(shapes).reasons();
    if (!reasons.empty() || key_of(shapes.front()) != key_of(shapes.back())) {
      throw Error(ErrorKind::kFailed, "the records of an upsert must fit one schema, with one type of key" +
                                          (reasons.empty() ? "" : ": " + reasons.front()));
    }
  }
  checks_.CheckTypes(*shape);
  shapes_ = std::move(shapes);
}

void TableWriter::ThrowIfFailing() {
  const std::scoped_lock lock(mutex_);
  for (const auto& [folder, backlog] : spools_.back()->backlogs()) {
    if (!backlog.problem || IsHeld(backlog)) continue;
    throw Error(ErrorKind::kFailed,
                fmt::format("taking no more records, since those for {} cannot be published: {}",
                            root_.Spell(root_.prefix + folder), backlog.problem->what()));
  }
}

void TableWriter::PublishDue() {
  const std::scoped_lock lock(mutex_);
  for (const std::unique_ptr<Spool>& spool : spools_) {
    if (spool->is_accepted()) Publish(*spool, Urgency::kWhenDue);
  }
  // A writer may run for weeks, and each upsert leaves an archive.
  if (const Time now = run_.clock().Now(); options_.settings.arrangement.folds() && now >= next_clean_up_) {
    next_clean_up_ = now + std::chrono::hours(1);
    RunResult unreported;
    RemoveExpired(*loaded_.in_place, unreported);
  }
}

// It throws nothing. A folder that fails keeps its rows, and its problem until it succeeds.
void TableWriter::Publish(Spool& spool, Urgency urgency) {
  if (&spool != spools_.back().get() && spool.is_overtaken()) return;
  const Time now = run_.clock().Now();
  const WriteSettings& settings = spool.header().settings;
  const bool is_own = &spool == spools_.back().get();
  std::atomic<uint64_t> repeated = 0;
  std::vector<Spool::Backlog*> taken;
  // It is for the records that are being read.
  const MemoryBudget::Allowance reading(run_.partition_budget(), run_.memory().total / 8);
  ForEachPartition(run_, kMostFoldersAtOnce, [&](const StartPartition& start) {
    for (auto& [folder, backlog] : spool.backlogs()) {
      if (backlog.pieces.empty() || (urgency == Urgency::kWhenDue && now < backlog.next_try)) continue;
      if (!backlog.shrinkage) backlog.shrinkage = shrinkage_;
      const bool all =
          urgency == Urgency::kNow || !is_own || now - backlog.pieces.front().accepted >= options_.max_delay;
      if (!all && !Publisher::MayFillFile(backlog, settings)) continue;
      const std::vector<Spool*> earlier = EarlierWithRows(spool, folder);
      if (const auto ahead = std::ranges::find_if(
              earlier, [&](Spool* each) { return MayPass(each->backlogs().at(folder)); });
          ahead != earlier.end()) {
        backlog.problem = (*ahead)->backlogs().at(folder).problem;
        continue;
      }
      taken.push_back(&backlog);
      PartitionResult& result =
          results_.try_emplace(folder, root_.At(root_.prefix + folder).ToString()).first->second;
      const uint64_t wanted = PartitionMemory::WantedFor(
          (backlog.bytes / 4) + (settings.top_up ? settings.files.sizes.target_size / 64 : 0), true);
      start(result, wanted, [&, all](const PartitionMemory& memory) {
        std::optional<Error> lasting = std::exchange(result.problem, {});
        NoteProblem(result, [&] { PublishFolder(spool, folder, all, memory, result, repeated); });
        // With no rows left, there will be no later try to mend it.
        if (backlog.pieces.empty() && result.problem) return;
        backlog.problem = std::exchange(result.problem, std::move(lasting));
        if (backlog.problem) backlog.next_try = run_.clock().Now() + kRetryInterval;
      });
    }
  });
  if (taken.empty()) return;
  records_.repeated += repeated;
  if (taken.back()->shrinkage) shrinkage_ = taken.back()->shrinkage;
  try {
    spool.Trim();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): it is only space, and is tried again.
  }
}

void TableWriter::PublishFolder(Spool& spool, const std::string& folder, bool all,
                                const PartitionMemory& memory, PartitionResult& result,
                                std::atomic<uint64_t>& repeated) {
  // Rows that cannot be published hold nobody up. Once a delete has passed them, they could undo it.
  const std::vector<Spool*> passed = spool.header().settings.arrangement.delete_when.empty()
                                         ? std::vector<Spool*>()
                                         : EarlierWithRows(spool, folder);
  for (Spool* each : passed) each->SetOvertaken(true);
  Publisher publisher(job_, spool, folder, spool.backlogs().at(folder), memory, result);
  if (!all) return publisher.PublishFull();
  repeated += publisher.PublishAll();
}

// Those that an upsert into the folder comes after.
std::vector<Spool*> TableWriter::EarlierWithRows(const Spool& spool, const std::string& folder) const {
  std::vector<Spool*> found;
  for (const std::unique_ptr<Spool>& earlier : spools_) {
    if (earlier.get() == &spool || !spool.header().settings.arrangement.folds()) break;
    const auto backlog = earlier->backlogs().find(folder);
    if (backlog != earlier->backlogs().end() && !backlog->second.pieces.empty() && !earlier->is_overtaken())
      found.push_back(earlier.get());
  }
  return found;
}

void TableWriter::ReportUnpublished(Spool& spool, RunResult& run_result) {
  const std::string waiting =
      fmt::format("{} wait in {}", Counted(spool.rows(), "accepted record"), spool.path());
  if (spool.is_overtaken()) {
    return run_result.warnings.push_back(
        waiting +
        ". A later upsert has deleted rows, which they could bring back; publish them with 'lakepack "
        "recover --force', or delete that folder");
  }
  std::string cause;
  for (const auto& [folder, backlog] : spool.backlogs()) {
    // Another writer's trouble is this one's only if it has nothing of its own to do.
    if (&spool == spools_.back().get() || records_.accepted == 0) {
      results_[folder].problem = backlog.problem;
    } else if (backlog.problem) {
      cause = fmt::format(" once this is mended: {}", backlog.problem->what());
    }
  }
  run_result.warnings.push_back(fmt::format(
      "{}, and 'lakepack recover' or the next write to this table publishes them{}", waiting, cause));
}

void TableWriter::Drain(Spool& spool, bool waits) {
  const Time deadline = run_.clock().Now() + kLongestWaitForLease;
  for (Duration pause = milliseconds(50);; pause = std::min(2 * pause, kRetryInterval)) {
    Publish(spool, Urgency::kNow);
    if (!waits || spool.backlogs().empty() ||
        !std::ranges::all_of(spool.backlogs() | std::views::values, IsHeld) ||
        run_.clock().Now() >= deadline || run_.stop().requested())
      return;
    run_.clock().Sleep(std::chrono::duration_cast<Duration>(pause * (0.5 + run_.random().Fraction())));
  }
}

WriteResult TableWriter::Close(bool is_whole) {
  ticker_.reset();
  const std::scoped_lock lock(mutex_);
  Spool& own = *spools_.back();
  if (!own.is_accepted() && is_whole) own.Seal();
  if (!own.is_accepted()) {
    own.backlogs().clear();
    records_.accepted = 0;
  }
  WriteResult result{.run = {.warnings = warnings_}, .run_id = run_.id()};
  for (const std::unique_ptr<Spool>& spool : spools_) Drain(*spool, /*waits=*/true);
  for (const std::unique_ptr<Spool>& spool : spools_) records_.unpublished += spool->rows();
  const bool has_own_left = own.rows() > 0;
  // While rows wait for a lease, each spool stays, since it also shows that its run's leases are dead.
  const bool awaits_lease = std::ranges::any_of(spools_, [](const auto& spool) {
    return !spool->is_overtaken() && std::ranges::any_of(spool->backlogs() | std::views::values, MayPass);
  });
  for (const std::unique_ptr<Spool>& spool : spools_) {
    if (spool->rows() > 0) {
      ReportUnpublished(*spool, result.run);
    } else if (records_.unpublished == 0 || !awaits_lease) {
      spool->Remove();
    }
  }
  spools_.clear();
  for (auto& [folder, partition] : results_) result.run.partitions.push_back(std::move(partition));
  result.run.partly_done = has_own_left || (records_.accepted == 0 && !result.run.warnings.empty());
  result.run.warnings.append_range(options_.settings.files.Warnings());
  if (options_.settings.arrangement.folds()) RemoveExpired(*loaded_.in_place, result.run);
  result.records = records_;
  return result;
}

}  // namespace lakepack
