#include "lakepack/ops/write.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "lakepack/base/checksum.h"
#include "lakepack/base/choices.h"
#include "lakepack/base/text.h"
#include "lakepack/ops/open_table.h"
#include "lakepack/table/hive/layout.h"

namespace lakepack {
namespace {

using std::chrono::milliseconds;

constexpr size_t kMostFoldersAtOnce = 16;
constexpr Duration kRetryInterval = std::chrono::seconds(5);
// Longer than a dead run's lease lasts.
constexpr Duration kLongestWaitForLease = std::chrono::minutes(2);

WriteOptions Checked(WriteOptions options) {
  WriteSettings& settings = options.settings;
  settings.files.Check();
  shuffle::Arrangement& arrangement = settings.arrangement;
  arrangement.Check();
  // A column that names the folder is the same in all of it, and is not in its files.
  const auto names_folder = [&](const shuffle::SortTerm& term) {
    return std::ranges::any_of(options.partition_by,
                               [&](const auto& key) { return Lowercase(key.name) == Lowercase(term.name); });
  };
  std::erase_if(arrangement.sort_by, names_folder);
  std::erase_if(arrangement.key, names_folder);
  Require(arrangement.key.empty() == arrangement.latest_by.empty(),
          "--key needs a column that is not a partition key");
  settings.top_up |= arrangement.folds();
  return options;
}

WriteOptions WithDeclaredKeys(WriteOptions options, const Declaration& declared) {
  if (!options.partition_by.empty()) return options;
  for (const txt::Field& key : declared.keys) options.partition_by.push_back({key.name, key.name});
  return options;
}

// Nothing for a table that has no files to show them, and no catalog.
std::optional<std::vector<std::string>> KeysOf(const Snapshot& snapshot) {
  std::vector<std::string> keys;
  for (const txt::Field& key : snapshot.declared.keys) keys.push_back(Lowercase(key.name));
  if (snapshot.declared.has_keys || !keys.empty()) return keys;
  const auto last = std::ranges::find_last_if(snapshot.partitions,
                                              [](const Partition& each) { return !each.files.empty(); });
  if (last.empty()) return std::nullopt;
  for (const std::string_view name :
       Split(std::string_view(last.front().folder).substr(snapshot.root.prefix.size()), '/')) {
    if (const auto pair = ReadKeyValue(name)) keys.push_back(Lowercase(pair->first));
  }
  return keys;
}

void CheckSameKeys(const Snapshot& snapshot, const shuffle::PartitionSpec& spec) {
  const std::optional<std::vector<std::string>> known = KeysOf(snapshot);
  if (!known) return;
  const std::vector<std::string>& keys = *known;
  Require(std::ranges::equal(keys, spec, {}, {}, [](const auto& term) { return Lowercase(term.name); }),
          keys.empty() ? fmt::format("{} has no partition keys, so --partition-by would mix two layouts",
                                     snapshot.root.ToString())
                       : fmt::format("{} is partitioned by {}; give --partition-by with those names",
                                     snapshot.root.ToString(), fmt::join(keys, ",")));
}

bool IsHeld(const Spool::Backlog& backlog) {
  return backlog.problem && backlog.problem->kind() == ErrorKind::kHeld;
}

std::string Environment(const char* name) {
  const char* const value = std::getenv(name);
  return value != nullptr ? value : "";
}

// A temporary folder would not do, since it may not outlast a restart.
std::string SpoolHome(const Session& session, const Table& table, const Uri& uri, const std::string& name) {
  std::string base = session.settings().spool_dir;
  if (base.empty()) base = table.NearbySpoolDir(uri.prefix);
  if (base.empty() && Environment("XDG_STATE_HOME").starts_with('/'))
    base = Environment("XDG_STATE_HOME") + "/lakepack";
  if (base.empty() && Environment("HOME").starts_with('/'))
    base = Environment("HOME") + "/.local/state/lakepack";
  Require(!base.empty(),
          "give --spool-dir, a folder that outlasts a restart, for the records that are not yet published");
  const std::string home = fmt::format("{}/spools/{:016x}", base, StableHash(name));
  Require(!uri.Contains(Uri::Parse(home)),
          "--spool-dir lies inside the table, where readers would take it for data");
  return home;
}

std::string PlaceOf(const SessionSettings& settings, const Uri& table) {
  std::string endpoint = table.local() ? "" : settings.aws.endpoint_url;
  for (const char* name : {"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"}) {
    if (endpoint.empty() && !table.local()) endpoint = Environment(name);
  }
  return fmt::format("endpoint '{}' and state '{}'", endpoint,
                     settings.state ? settings.state->ToString() : "");
}

}  // namespace

InputFormat ParseInputFormat(const std::string& text) {
  static constexpr auto kNames = NameEnum<InputFormat>("json", "csv", "arrow");
  return OneOf(kNames)(text == "jsonl" ? "json" : text);  // As scan calls it.
}

TableWriter::TableWriter(Session& session, WriteOptions options)
    : session_(session),
      context_(session.tables()),
      loaded_(LoadForWriting(context_, Checked(options).table)),
      root_(loaded_.snapshot.root),
      options_(Checked(WithDeclaredKeys(std::move(options), loaded_.snapshot.declared))),
      pages_(session.memory().pages()),
      // The rest is for the records that are being read.
      partitions_(session.memory().partitions(session.memory().total / 8)),
      workspace_{session.runtime().cpu, pages_, session.memory().limits()},
      job_{session.runtime(), *loaded_.table, root_, workspace_,
           session.SpoolDir(loaded_.table->NearbySpoolDir(root_.prefix))} {
  CheckSameKeys(loaded_.snapshot, options_.partition_by);
  loaded_.table->CheckWritable();
  const SpoolHeader header{session.runtime().run_id, options_.table.ToString(),
                           PlaceOf(session.settings(), root_), options_.settings};
  spools_ = Spool::OpenAll(SpoolHome(session, *loaded_.table, root_, header.table), header, warnings_);
  // Whoever made one of these has died, or is this run, after a release that failed.
  for (const std::unique_ptr<Spool>& spool : spools_) context_.dead_runs.insert(spool->header().id);
  for (const std::unique_ptr<Spool>& spool : std::span(spools_).first(spools_.size() - 1)) {
    if (!spool->is_accepted()) spool->backlogs().clear();
    records_.recovered += spool->rows();
    Drain(*spool, /*waits=*/false);
  }
  if (!session.runtime().concurrent()) return;
  ticker_.emplace(std::clamp<Duration>(options_.max_delay / 10, milliseconds(10), milliseconds(500)),
                  [this] { PublishDue(); });
}

void TableWriter::Accept(const Frame& frame) {
  if (frame.rows == 0) return;
  {
    const std::scoped_lock lock(mutex_);
    CheckPublishable(frame.shape);
    spools_.back()->Append(frame, session_.runtime().clock.Now());
    records_.accepted += frame.rows;
  }
  PublishDue();
}

// Rows that could never be published must not be accepted.
void TableWriter::CheckPublishable(const std::shared_ptr<const pq::Shape>& shape) {
  if (std::ranges::any_of(shapes_, [&](const auto& known) { return known.shape->MergesWith(*shape); }))
    return;
  const shuffle::Arrangement& arrangement = options_.settings.arrangement;
  shuffle::ForEachNamedColumn(arrangement, [&](const std::string& name, std::string_view flag) {
    shuffle::FlatColumn::Require(*shape, name, flag, "the records");
  });
  for (const shuffle::Order* order : {&arrangement.sort_by, &arrangement.key, &arrangement.latest_by})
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
}

// It throws nothing. A folder that fails keeps its rows, and its problem until it succeeds.
void TableWriter::Publish(Spool& spool, Urgency urgency) {
  Runtime& runtime = session_.runtime();
  const Time now = runtime.clock.Now();
  const WriteSettings& settings = spool.header().settings;
  const bool is_own = &spool == spools_.back().get();
  std::atomic<uint64_t> repeated = 0;
  std::vector<Spool::Backlog*> taken;
  {
    ThreadPool drivers(runtime.concurrent() ? kMostFoldersAtOnce : 0);
    for (auto& [folder, backlog] : spool.backlogs()) {
      if (backlog.pieces.empty() || (urgency == Urgency::kWhenDue && now < backlog.next_try)) continue;
      if (!backlog.shrinkage) backlog.shrinkage = shrinkage_;
      const bool all =
          urgency == Urgency::kNow || !is_own || now - backlog.pieces.front().accepted >= options_.max_delay;
      if (!all && !Publisher::MayFillFile(backlog, settings)) continue;
      if (const Spool::Backlog* earlier = EarlierUpsert(spool, folder)) {
        backlog.problem = earlier->problem;
        continue;
      }
      taken.push_back(&backlog);
      PartitionResult& result =
          results_.try_emplace(folder, root_.At(root_.prefix + folder).ToString()).first->second;
      auto memory = std::make_unique<MemoryBudget::Reservation>(
          partitions_,
          PartitionMemory::WantedFor(
              (backlog.bytes / 4) + (settings.top_up ? settings.files.sizes.target_size / 64 : 0), true));
      drivers.Post([&, all, memory = std::move(memory)] {
        std::optional<Error> lasting = std::exchange(result.problem, {});
        NoteProblem(result, [&] {
          Publisher publisher(job_, spool, folder, backlog, {memory->bytes()}, result);
          if (!all) return publisher.PublishFull();
          repeated += publisher.PublishAll();
        });
        // With no rows left, there will be no later try to mend it.
        if (backlog.pieces.empty() && result.problem) return;
        backlog.problem = std::exchange(result.problem, std::move(lasting));
        if (backlog.problem) backlog.next_try = runtime.clock.Now() + kRetryInterval;
      });
    }
  }
  if (taken.empty()) return;
  records_.repeated += repeated;
  if (taken.back()->shrinkage) shrinkage_ = taken.back()->shrinkage;
  try {
    spool.Trim();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): it is only space, and is tried again.
  }
}

// A tombstone that overtook an older row would let that come back.
const Spool::Backlog* TableWriter::EarlierUpsert(const Spool& spool, const std::string& folder) {
  if (!spool.header().settings.arrangement.folds()) return nullptr;
  for (const std::unique_ptr<Spool>& earlier : spools_) {
    if (earlier.get() == &spool) break;
    const auto found = earlier->backlogs().find(folder);
    if (found != earlier->backlogs().end() && !found->second.pieces.empty()) return &found->second;
  }
  return nullptr;
}

void TableWriter::Drain(Spool& spool, bool waits) {
  Runtime& runtime = session_.runtime();
  const Time deadline = runtime.clock.Now() + kLongestWaitForLease;
  for (Duration pause = milliseconds(50);; pause = std::min(2 * pause, kRetryInterval)) {
    Publish(spool, Urgency::kNow);
    if (!waits || spool.backlogs().empty() ||
        !std::ranges::all_of(spool.backlogs() | std::views::values, IsHeld) ||
        runtime.clock.Now() >= deadline || session_.stop_requested())
      return;
    runtime.clock.Sleep(std::chrono::duration_cast<Duration>(pause * (0.5 + runtime.random.Fraction())));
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
  WriteResult result{.run = {.warnings = warnings_}};
  for (const std::unique_ptr<Spool>& spool : spools_) Drain(*spool, /*waits=*/true);
  // Until all are published, each spool stays, since it also shows that its run's leases are dead.
  for (const std::unique_ptr<Spool>& spool : spools_) records_.unpublished += spool->rows();
  for (const std::unique_ptr<Spool>& spool : spools_) {
    if (records_.unpublished == 0) {
      spool->Remove();
    } else if (spool->rows() > 0) {
      for (const auto& [folder, backlog] : spool->backlogs()) results_[folder].problem = backlog.problem;
      result.run.warnings.push_back(
          fmt::format("{} wait in {}, and the next write to this table publishes them",
                      Counted(spool->rows(), "accepted record"), spool->path()));
    }
  }
  spools_.clear();
  for (auto& [folder, partition] : results_) result.run.partitions.push_back(std::move(partition));
  result.run.partly_done = !result.run.warnings.empty();
  result.records = records_;
  return result;
}

}  // namespace lakepack
