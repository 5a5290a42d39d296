#include "lakepack/commands/repartition/repartition.h"

#include <fmt/format.h>

#include "lakepack/audit/findings/findings.h"
#include "lakepack/commands/audit.h"
#include "lakepack/commands/common/registration.h"
#include "lakepack/commands/common/table_columns.h"
#include "lakepack/commands/repartition/repartition_step.h"
#include "lakepack/model/hive/layout.h"

namespace lakepack {
namespace {

constexpr uint64_t kFootersForAdvice = 8;

RepartitionOptions Checked(RepartitionOptions options) {
  Require(!options.partition_by.empty(),
          "give --partition-by, as in 'event_date=day(event_ts)', or auto or none");
  if (options.partition_by != "auto") ParsePartitionSpec(options.partition_by);
  options.files.Check();
  if (const Uri* source = options.source.folder()) CheckApart(*source, options.destination);
  return options;
}

Snapshot LoadSource(Run& run, const RepartitionOptions& options) {
  Snapshot source = WithoutSideFiles(OpenTable(run, options.source, {.use = Use::kReadFiles}).snapshot);
  CheckApart(source.root, options.destination);
  for (const Partition& partition : source.partitions) {
    if (partition.location) CheckApart(*partition.location, options.destination);
  }
  Require(!run.settings().state || !source.root.Contains(*run.settings().state),
          "--state lies inside the source, which repartition leaves alone");
  if (options.register_as) CheckRegistrable(run, *options.register_as, options.destination);
  return source;
}

bool HasFiles(const Snapshot& snapshot) {
  return std::ranges::any_of(snapshot.partitions, [](const Partition& each) { return !each.files.empty(); });
}

// A step's record has its files by their folders in the snapshot.
Step Relocated(Step step, const Snapshot& source) {
  for (SourceFile& input : step.inputs) {
    const std::string key = source.root.prefix + input.file.name;
    const auto partition =
        std::ranges::lower_bound(source.partitions, ParentFolder(key), {}, &Partition::folder);
    if (partition != source.partitions.end() && partition->folder == ParentFolder(key) && partition->location)
      input.file.location = source.UriOf(*partition) + '/' + std::string(BaseName(key));
  }
  return step;
}

}  // namespace

Repartition::Repartition(Run& run, RepartitionOptions options)
    : run_(run),
      options_(Checked(std::move(options))),
      snapshot_(LoadSource(run, options_)),
      text_(PrepareTextReading(run, options_.text, snapshot_.declared)),
      source_(run, snapshot_),
      store_(source_.store(), run.TempDir(), PartitionMemory{run.memory().total / 2}.kept_on_disk()) {
  OpenDestination();
  const std::string source = options_.source.ToString();
  if (snapshot_.partitions.empty()) throw Error(ErrorKind::kFailed, source + " holds no data files");
  Require(snapshot_.plain_tables <= 1, fmt::format("{} holds {}; repartition each by itself", source,
                                                   Counted(snapshot_.plain_tables, "table")));
  plan_.source = snapshot_.root;

  ChooseSpec();
  Resume();
  PlanColumns();
  store_.KeepNoMore();
  plan_.warnings = snapshot_.warnings;
  plan_.warnings.append_range(options_.files.Warnings());
  plan_.row_group_size = options_.files.row_group_size.value_or(std::min(
      kUsualRowGroupSize, plan_.sort_by.empty() ? UINT64_MAX : RowGroupSizeToPrune(snapshot_.partitions)));
}

void Repartition::OpenDestination() {
  destination_ = OpenTable(run_, options_.destination, {.use = Use::kWrite});
  log_.emplace(destination_.in_place->StateOf(options_.destination), options_.destination);
}

void Repartition::ChooseSpec() {
  std::string spec = options_.partition_by;
  plan_.sort_by = options_.sort_by;
  if (spec == "auto") {
    const Audit audit = RunAudit(
        run_,
        {.root = options_.source, .sample = kFootersForAdvice, .policy = {.sizes = options_.files.sizes}});
    const std::optional<AdvisedLayout> advice =
        audit.tables.empty() ? std::nullopt : AdviseLayout(audit.tables.front());
    // The advice may change as the source grows, but a table keeps one partitioning.
    const bool continues = HasFiles(destination_.snapshot) && !log_->steps().empty();
    if (!advice && !continues) {
      throw Error(ErrorKind::kFailed,
                  fmt::format("the audit advises no other partitioning for {}; name one with --partition-by",
                              options_.source.ToString()));
    }
    spec = continues ? log_->steps().back().partition_by : advice.value().partition_by;
    if (plan_.sort_by.empty() && advice) {
      for (const std::string& name : advice->sort_by) plan_.sort_by.push_back({name});
    }
  }
  plan_.spec = ParsePartitionSpec(spec);
}

void Repartition::Resume() {
  const auto is_ours = [&] {
    return !log_->steps().empty() && log_->steps().back().source == options_.source.ToString() &&
           log_->steps().back().partition_by == ToString(plan_.spec);
  };
  // The receipts are read before the listing that counts, so a first file that is just appearing is seen.
  if (!HasFiles(destination_.snapshot) &&
      (!is_ours() || log_->HasPublished(destination_.in_place->StateOf(options_.destination)))) {
    destination_ = OpenTable(run_, options_.destination, {.use = Use::kWrite});
    if (!HasFiles(destination_.snapshot)) log_->Restart();
  }
  if (HasFiles(destination_.snapshot) && !is_ours()) {
    throw Error(
        ErrorKind::kFailed,
        fmt::format(
            "{} holds files that are not an earlier repartitioning of {} by {}; give an empty destination",
            options_.destination.ToString(), options_.source.ToString(), ToString(plan_.spec)));
  }
  plan_.read = plan_.done = {};
  plan_.rows_done = 0;
  std::map<std::string_view, std::string_view> taken;
  for (const Step& step : log_->steps()) {
    const bool is_done = &step != log_->unfinished();
    for (const auto& input : step.inputs) {
      taken[input.file.name] = input.file.etag;
      (is_done ? plan_.done : plan_.read).Add(input.file.size);
      plan_.rows_done += is_done ? input.rows : 0;
    }
  }
  left_ = snapshot_.partitions;
  for (Partition& partition : left_) {
    const std::string path = partition.folder.substr(snapshot_.root.prefix.size());
    std::erase_if(partition.files, [&](const DataFile& file) {
      const auto found = taken.find(path + file.name);
      return found != taken.end() && found->second == file.etag && taken.erase(found->first) > 0;
    });
    for (const DataFile& file : partition.files) plan_.read.Add(file.size);
  }
  // If a file that was taken has gone, new ones beside it may hold its rows, as they do after a compaction.
  std::set<std::string> changed;
  for (const auto& [name, etag] : taken)
    changed.emplace(PartitionRoot(snapshot_.root.prefix + std::string(ParentFolder(name))));
  for (const Partition& partition : left_) {
    if (partition.files.empty() || !changed.contains(std::string(PartitionRoot(partition.folder)))) continue;
    throw Error(
        ErrorKind::kConflict,
        fmt::format("files in {} were replaced after they were repartitioned, so taking its new files could "
                    "double rows; repartition to a new destination, and keep this one if others write to it",
                    snapshot_.root.At(partition.folder).ToString()));
  }
}

void Repartition::PlanColumns() {
  const Snapshot unread{.root = snapshot_.root,
                        .partitions = log_->unfinished() != nullptr ? snapshot_.partitions : left_,
                        .newest_outputs = destination_.snapshot.newest_outputs};
  ConversionSchema converted = PlanConversion(run_, store_, unread, text_, options_.destination);
  text_schema_ = std::move(converted.columns);
  plan_.notes = std::move(converted.notes);
  Schema columns = SampleColumns(run_, store_, snapshot_);
  txt::AddMissing(
      text_schema_.empty() && columns.empty() ? EarlierSchema(run_, destination_.snapshot) : text_schema_,
      columns);

  std::vector<std::string> folders;
  for (const Partition& partition : snapshot_.partitions)
    folders.push_back(partition.folder.substr(snapshot_.root.prefix.size()));
  const PathKeys keys(folders, [&](const std::string& name) { return FindField(columns, name) != nullptr; });
  plan_.spec = keys.Resolve(std::move(plan_.spec));
  plan_.dropped_keys = keys.DroppedBy(plan_.spec);
  Schema key_columns;
  for (const PartitionTerm& term : plan_.spec) {
    key_columns.push_back(term.from_path
                              ? KeyColumn(term, ColumnOf(term.source, keys.TypeOf(term.source)))
                              : KeyColumn(term, RequireField(columns, term.source, "--partition-by")));
  }
  for (const auto& [key, column] : plan_.dropped_keys) {
    if (FindField(columns, column.name) == nullptr) columns.push_back(ColumnOf(column.name, column.type));
  }
  for (const SortTerm& term : plan_.sort_by) {
    if (FindField(key_columns, term.name) == nullptr) RequireField(columns, term.name, "--sort-by");
  }
  std::erase_if(columns, [&](const Field& column) { return FindField(key_columns, column.name) != nullptr; });
  plan_.ddl = DdlOf(options_.destination, columns, key_columns);
  plan_.declared = {
      .columns = std::move(columns), .keys = std::move(key_columns), .partition_by = ToString(plan_.spec)};
}

RunResult Repartition::Execute() {
  RunResult run_result;
  run_.stop().Enter(Stop::Stage::kChanging);
  RunSteps(run_result);
  if (const auto& name = options_.register_as)
    Register(run_, *name, options_.destination, plan_.declared, run_result);
  return run_result;
}

void Repartition::RunSteps(RunResult& run_result) {
  CreateDestination(snapshot_.root, options_.destination);
  destination_.table->CheckWritable();
  destination_.in_place->StateOf(options_.destination).Prepare(options_.destination.prefix);
  if (std::ranges::any_of(destination_.snapshot.partitions, &Partition::needs_recovery)) {
    for (const Partition& partition : destination_.snapshot.partitions) {
      if (!partition.needs_recovery) continue;
      run_result.partitions.push_back(
          {.uri = destination_.snapshot.root.At(partition.folder).ToString(),
           .recovered = destination_.table->Begin(partition.folder)->recovered()});
    }
    OpenDestination();
    Resume();
  }
  StepRunner runner(run_, {options_, plan_, text_, text_schema_}, store_, *destination_.in_place, *log_,
                    run_result);
  if (const Step* step = log_->unfinished(); step != nullptr && !runner.Resume(Relocated(*step, snapshot_)))
    return;
  for (const std::vector<size_t>& step :
       PlanSteps(left_, snapshot_.root.prefix.size(), plan_.spec, options_.step_size)) {
    std::deque<DataFile> files;
    for (const size_t index : step) {
      for (DataFile& file : left_[index].files)
        files.emplace_back(std::move(file)).name.insert(0, left_[index].folder, snapshot_.root.prefix.size());
    }
    if (!runner.Begin(std::move(files))) break;
  }
}

}  // namespace lakepack
