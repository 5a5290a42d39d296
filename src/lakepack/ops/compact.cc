#include "lakepack/ops/compact.h"

#include "lakepack/base/choices.h"
#include "lakepack/base/text.h"
#include "lakepack/ops/open_table.h"
#include "lakepack/ops/registration.h"

namespace lakepack {
namespace {

// Each waits on a dozen requests in a row, so many must overlap. Memory may allow fewer.
constexpr size_t kMostPartitionsAtOnce = 32;

constexpr Duration kUsualGrace = std::chrono::hours(1);

void CheckAndComplete(CompactOptions& options) {
  options.files.Check();
  Require(!options.output || !options.keep_originals,
          "--keep-originals has no use with --output, which leaves the originals alone");
  Require(options.keep_originals != Duration::zero(), "--keep-originals needs a time above zero, like 7d");
  Require(options.to || (options.text.schema.empty() && !options.text.read.instants.has_pattern()),
          "--schema and --timestamp-format go with --to parquet; without it, records keep their bytes");
  Require(!options.to || !options.text.schema.empty() || options.filter.shard.count == 1,
          "with --shard, each machine would infer its own schema; pass --schema, which --dry-run can print");
  Require(options.swap == SwapStyle::kCatalog || !options.grace, "--grace goes with --swap catalog");
  Require(options.swap != SwapStyle::kCatalog || !options.output,
          "--swap catalog has no use with --output, which swaps nothing");
  Require(!options.register_as || options.to, "--register goes with --to parquet");
  options.arrangement.Check();
  options.unify_schemas |= options.arrangement.folds();
  options.filter.whole_partitions = options.flatten || options.arrangement.folds();
}

void CheckAllowed(const Table& table, const CompactOptions& options) {
  const auto check = [&](bool is_asked, Rewrite rewrite, std::string_view flag) {
    if (const std::string objection = is_asked ? table.ObjectionTo(rewrite) : ""; !objection.empty())
      throw Error(ErrorKind::kUsage,
                  fmt::format("{} cannot be used on {}: {}", flag, options.table.ToString(), objection));
  };
  check(options.to.has_value(), Rewrite::kConvert, "--to");
  check(options.arrangement.folds(), Rewrite::kFold, "--key");
  check(options.flatten, Rewrite::kFlatten, "--flatten");
  check(options.unify_schemas, Rewrite::kUnify, "--unify-schemas");
  check(options.keep_originals.has_value(), Rewrite::kKeepOriginals, "--keep-originals");
}

LoadedTable Load(Session& session, CompactOptions& options) {
  CheckAndComplete(options);
  Route route{options.output};
  if (options.swap == SwapStyle::kCatalog)
    route.pointer = {options.grace.value_or(kUsualGrace), options.files.sizes.min_age};
  LoadedTable loaded = LoadForChange(session.tables(), options.table, options.filter, route);
  CheckAllowed(*loaded.table, options);
  if (options.to) DropSideFiles(loaded.snapshot);
  if (options.register_as)
    CheckRegistrable(session, *options.register_as, options.output.value_or(loaded.snapshot.root));
  return loaded;
}

// A file is held in the listing, and later in a swap's plan. The allocator cannot always reuse one for the
// other.
uint64_t ListingMemory(const Snapshot& snapshot) {
  uint64_t bytes = 0;
  for (const Partition& partition : snapshot.partitions) {
    for (const DataFile& file : partition.files) bytes += MemoryOf(file) + sizeof(SourceFile);
  }
  return bytes;
}

}  // namespace

SwapStyle ParseSwapStyle(const std::string& text) {
  if (text != "direct" && text != "catalog")
    RefuseChoice(text, std::array<std::string_view, 2>{"direct", "catalog"});
  return kSwapStyleNames.Find(text).value();
}

Compaction::Compaction(Session& session, CompactOptions options)
    : Compaction(session, options, Load(session, options)) {}

Compaction::Compaction(Session& session, const CompactOptions& options, LoadedTable loaded)
    : session_(session),
      options_(options),
      table_(std::move(loaded.table)),
      store_(table_->store(), session.SpoolDir({}),
             PartitionMemory{session.memory().total / 2}.kept_in_spool()),
      snapshot_(std::move(loaded.snapshot)),
      text_(PrepareTextReading(session, options_.text, snapshot_.declared)),
      plan_(PlanCompaction(snapshot_, options_.files.sizes,
                           {.now = session.runtime().clock.Now(),
                            .max_bytes = options_.max_bytes.value_or(UINT64_MAX),
                            .swap_style = table_->swap_style(),
                            .keeps_originals = options_.keep_originals.has_value(),
                            .remote_destination = !options_.output.value_or(snapshot_.root).local(),
                            .treatment = treatment()})) {
  std::vector<std::string> folders;
  for (const PartitionPlan& partition : plan_.partitions) {
    if (partition.merged.files + partition.nested_files > 0)
      folders.push_back(snapshot_.partitions[partition.index].folder);
  }
  if (!folders.empty()) std::ranges::move(table_->Warnings(folders), std::back_inserter(snapshot_.warnings));
  if (options_.to && (!folders.empty() || !snapshot_.text_in_copy.empty())) PlanSchema();
  if (const uint64_t nested = plan_.Total().nested_files; nested > 0) {
    snapshot_.warnings.push_back(
        fmt::format("Engines that skip nested folders will now see the rows of the {} in them.",
                    Counted(nested, "file")));
  }
  store_.KeepNoMore();
}

Treatment Compaction::treatment() const {
  const Converting converting = table_->in_place() ? Converting::kInPlace : Converting::kToCopy;
  return {options_.to ? converting : Converting::kNo, !options_.arrangement.empty(),
          options_.arrangement.Mark(), options_.arrangement.folds(), options_.flatten};
}

void Compaction::PlanSchema() {
  schema_ = PlanConversion(session_, store_, snapshot_, text_, options_.output.value_or(snapshot_.root));
  if (schema_.columns.empty()) return;
  std::vector<std::string>& warnings = snapshot_.warnings;
  if (!text_.options.schema && !options_.filter.where.empty())
    warnings.emplace_back(
        "The schema comes from the selected partitions alone. Pass it as --schema to give others the same.");
  if (!table_->in_place()) return;
  warnings.emplace_back(
      "The catalog's format must change to Parquet too, for the table and each partition, and so must "
      "its writers'. Until then, queries of converted partitions fail.");
  if (!options_.keep_originals)
    warnings.emplace_back(
        "The text cannot be had back from Parquet. --keep-originals 7d is recommended, for 'lakepack undo'.");
}

RunResult Compaction::Run(Observer& observer) {
  Runtime& runtime = session_.runtime();
  if (plan_.partitions_with_work() > 0) table_->CheckWritable();

  MemoryBudget pages(session_.memory().pages());
  MemoryBudget partitions(session_.memory().partitions(ListingMemory(snapshot_)));
  const pq::Workspace workspace{runtime.cpu, pages, session_.memory().limits()};
  Verifier verifier(options_.files.verify, workspace);
  std::optional<txt::Converter> converter;
  if (!schema_.columns.empty()) {
    // A file ends between these row groups, so they are small beside it.
    const uint64_t step =
        std::min({kMiB, options_.files.sizes.target_size / 16, options_.files.row_group_aim() / 4});
    converter.emplace(schema_.columns, text_.options.instants, step);
  }
  const bool converts = options_.to.has_value();
  InputDecoder decoder({text_, options_.split_records, converts, converter ? &*converter : nullptr}, verifier,
                       workspace);
  const CompactionJob job{runtime,
                          *table_,
                          store_,
                          workspace,
                          verifier,
                          decoder,
                          observer,
                          [this] { return CheckSignal(); },
                          options_.arrangement,
                          converts,
                          options_.unify_schemas};

  RunResult run{.partitions = std::vector<PartitionResult>(plan_.partitions.size()),
                .incomplete_copy = !table_->in_place() && !snapshot_.managed.empty()};
  ThreadPool drivers(runtime.concurrent() ? kMostPartitionsAtOnce : 0);
  TaskGroup tasks(drivers);
  for (size_t i = 0; i < plan_.partitions.size(); ++i) {
    const PartitionPlan& plan = plan_.partitions[i];
    PartitionResult& result = run.partitions[i] = {.uri = plan.uri, .skipped = plan.skipped};
    if (!plan.has_work()) {
      NoteUncopied(plan, result);
      if (!plan.obstacle.empty()) result.problem = FoldRefusal(plan.uri, plan.obstacle);
      continue;
    }
    // Reserving here, and not in the task, starts the partitions in the plan's order.
    auto memory = std::make_unique<MemoryBudget::Reservation>(
        partitions,
        PartitionMemory::WantedFor(plan.merged.bytes + plan.copied.bytes, !options_.arrangement.empty()));
    tasks.Run([&, memory = std::move(memory)] {
      NoteProblem(result, [&] { CompactPartition(job, plan, {memory->bytes()}, result); });
      // The retries have run out, and would again for every other partition.
      if (result.problem && result.problem->transient()) stopped_ = StopCause::kStoreFailing;
    });
  }
  tasks.Wait();
  SettlePending(*table_, run);

  const auto has_work_left = [](const PartitionResult& result) {
    return result.skipped.contains(SkipReason::kNotReached);
  };
  if (std::ranges::any_of(run.partitions, has_work_left))
    run.stopped = stopped_ == StopCause::kNone ? StopCause::kMaxBytes : stopped_.load();
  RemoveExpired(*table_, run);
  if (const auto& name = options_.register_as) {
    Register(session_, *name, options_.output ? *options_.output : options_.table,
             {schema_.columns, snapshot_.declared.keys}, run);
  }
  return run;
}

void Compaction::CompactPartition(const CompactionJob& job, const PartitionPlan& plan,
                                  const PartitionMemory& memory, PartitionResult& result) {
  Partition& partition = snapshot_.partitions[plan.index];
  // Settling goes ahead even when time is up, since until then rows may be doubled.
  if (const Signal signal = CheckSignal();
      signal == Signal::kStop || (signal == Signal::kWindDown && !plan.unsettled)) {
    result.skipped.clear();
    for (const DataFile& file : partition.files) result.skipped[SkipReason::kNotReached].Add(file);
    return;
  }
  const std::unique_ptr<Transaction> transaction = table_->Begin(partition.folder);
  result.recovered = transaction->recovered();
  partition.files = transaction->Refresh(std::move(partition.files));
  result.skipped.clear();

  const std::string nearby = table_->NearbySpoolDir(partition.folder);
  const std::string spool_dir = session_.SpoolDir(nearby);
  pq::MergeSettings merge = options_.files.ForMerge(memory, spool_dir);
  merge.will_sync = spool_dir == nearby;
  RollingWriter::Settings settings{.output = {.merge = std::move(merge),
                                              .told_of_headers = text_.options.header.has_value(),
                                              .order = options_.arrangement.sort_by},
                                   .small_size = options_.files.sizes.small_limit(),
                                   .converts_in_one_swap = treatment().converting == Converting::kInPlace};
  settings.evens_row_groups = snapshot_.partitions.size() == 1 && !options_.files.row_group_size;
  if (options_.keep_originals)
    settings.keep_originals_until = job.runtime.clock.Now() + *options_.keep_originals;
  const auto [reasons, obstacle] =
      SelectFiles(partition, options_.files.sizes, plan_.made_at, plan.most_bytes, treatment());
  if (!obstacle.empty()) throw FoldRefusal(plan.uri, obstacle);
  if (options_.arrangement.folds() && !transaction->has_all_files() && !partition.files.empty())
    throw FoldRefusal(plan.uri,
                      "the copy has some of its files already; empty that partition of the destination");
  PartitionCompactor(job, *transaction, snapshot_.root.At(partition.folder), settings, memory, result)
      .Run(std::move(partition.files), reasons);
  if (std::string note = transaction->Finish(CheckSignal() != Signal::kGoOn); !note.empty())
    result.notes.push_back(std::move(note));
}

void Compaction::NoteUncopied(const PartitionPlan& plan, PartitionResult& result) const {
  const auto unsafe = plan.skipped.find(SkipReason::kUnsafeName);
  if (table_->in_place() || unsafe == plan.skipped.end()) return;
  for (const std::string& name : unsafe->second.names)
    result.bad_files.push_back(MissingFromCopy(plan.uri + '/' + name, kSkipReasonTexts[unsafe->first]));
}

Signal Compaction::CheckSignal() {
  if (session_.stop_requested()) stopped_ = StopCause::kInterrupted;
  if (stopped_ == StopCause::kNone && options_.max_time && session_.elapsed() >= *options_.max_time) {
    stopped_ = StopCause::kMaxTime;
  }
  if (stopped_ == StopCause::kNone) return Signal::kGoOn;
  return stopped_ == StopCause::kMaxTime ? Signal::kWindDown : Signal::kStop;
}

}  // namespace lakepack
