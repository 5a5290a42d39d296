#include "lakepack/commands/repartition/repartition_step.h"

#include <fmt/format.h>

#include "lakepack/exec/fetcher.h"
#include "lakepack/model/hive/layout.h"

namespace lakepack {
namespace {

// Each waits on a dozen requests in a row.
constexpr size_t kSwapsAtOnce = 16;

}  // namespace

StepRunner::StepRunner(Run& run, const Job& job, ObjectStore& source, Table& destination, StepLog& log,
                       RunResult& run_result)
    : run_(run),
      job_(job),
      source_(source),
      destination_(destination),
      log_(log),

      run_result_(run_result),

      workspace_{run.cpu(), run.page_budget(), run.memory().limits()},
      verifier_(job.options.files.verify, workspace_),
      converter_(job.text_schema.empty()
                     ? nullptr
                     : std::make_unique<txt::Converter>(job.text_schema, job.text.options.instants, kMiB)),
      decoder_({.text = job.text, .converts = true, .converter = converter_.get()}, verifier_, workspace_),
      partitioner_(job.plan.spec, job.plan.dropped_keys),
      // The listing is held three times: as it was, as what is left, and in the steps.
      listing_(run.partition_budget(), 3 * 256 * (job.plan.read.files + job.plan.done.files)),
      spool_dir_(run.SpoolDir(destination.NearbySpoolDir(job.options.destination.prefix))) {}

bool StepRunner::Begin(std::deque<DataFile> files) { return Execute(std::move(files), nullptr); }

bool StepRunner::Resume(const Step& step) {
  std::deque<DataFile> files;
  for (const SourceFile& input : step.inputs) files.push_back(input.file);
  return Execute(std::move(files), &step);
}

bool StepRunner::Execute(std::deque<DataFile> files, const Step* recorded) {
  const RepartitionOptions& options = job_.options;
  const MemoryBudget::Reservation reserved(run_.partition_budget(), UINT64_MAX,
                                           [&] { return run_.stop().ends_work(); });
  memory_ = {std::max(reserved.bytes(), MemoryPlan::kLeastForPartitions)};
  const Arrangement arrangement{.sort_by = job_.plan.sort_by};
  pq::MergeSettings settings = options.files.ForMerge(memory_, spool_dir_);
  settings.row_group_size = job_.plan.row_group_size;
  std::deque<PartitionResult> results;
  PartitionResult source{.uri = options.source.ToString()};
  bool finished = false;
  NoteProblem(source, [&] {
    Shuffler shuffler(arrangement, settings, memory_, workspace_);
    Step step{.batch = recorded != nullptr ? recorded->batch : "step-" + run_.random().Id(24),
              .source = source.uri,
              .partition_by = Spell(job_.plan.spec),
              .inputs = Read(std::move(files), recorded != nullptr, shuffler, source)};
    finished = step.inputs.empty();
    if (run_.stop().requested() || finished) return;
    if (recorded == nullptr) log_.Add(step);

    std::atomic<uint64_t> published = 0;
    bool divided = false;
    ForEachPartition(run_, kSwapsAtOnce, [&](const StartPartition& start) {
      const auto publish = [&](uint32_t number, std::map<size_t, Candidate> outputs) {
        const std::string folder = options.destination.prefix + partitioner_.folder(number);
        PartitionResult& result = results.emplace_back(options.destination.At(folder).ToString());
        start(result, 0,
              [&, folder, outputs = std::move(outputs)](const PartitionMemory& /*memory*/) mutable {
                std::vector<Candidate> candidates;
                for (auto& [family, candidate] : outputs) candidates.push_back(std::move(candidate));
                published += Publish(folder, std::move(candidates), {.id = step.batch}, result);
              });
      };
      divided = shuffler.Finish(publish, [&] { return !run_.stop().ends_work(); });
    });
    if (!divided || std::ranges::any_of(results, [](const auto& each) { return each.problem.has_value(); }))
      return;

    uint64_t rows = 0;
    for (const SourceFile& input : step.inputs) rows += input.rows;
    if (published != rows) {
      throw Error(ErrorKind::kFailed,
                  fmt::format("verification failed: {} were read, and {} published; please report this",
                              Counted(rows, "row"), FormatCount(published)));
    }
    log_.FinishLast();
    for (const SourceFile& input : step.inputs) run_result_.read.Add(input.file.size);
    run_result_.rows_read += rows;
    finished = true;
  });
  run_result_.stopped = run_.stop().cause();
  std::ranges::sort(results, {}, &PartitionResult::uri);
  std::ranges::move(results, std::back_inserter(run_result_.partitions));
  if (source.problem || !source.skipped.empty() || source.remarks != txt::Remarks())
    run_result_.partitions.push_back(std::move(source));
  return finished && run_result_.stopped == StopCause::kNone;
}

std::vector<SourceFile> StepRunner::Read(std::deque<DataFile> files, bool needs_all, Shuffler& shuffler,
                                         PartitionResult& source) {
  const Uri& root = job_.plan.source;
  const auto uri_of = [&](const Input& input) { return Locate(root, input.file); };
  const auto take = [&](uint64_t keep_bytes, Input& input) {
    decoder_.DecodeToMove({root, spool_dir_}, keep_bytes, input, [&](Shuffler::Source rows) {
      shuffle::Partitioner::Router router =
          partitioner_.For(rows.file.shape(), ValuesOf(ParentFolder(input.file.name)));
      rows.router = &router;
      shuffler.Add(rows);
    });
  };
  std::vector<SourceFile> inputs;
  Fetcher fetcher(run_, source_, root, std::move(files), memory_, spool_dir_, take);
  while (!run_.stop().requested()) {
    std::optional<Input> input = fetcher.Next();
    if (!input) break;
    run_.observer().OnProgress({1, input->file.size});
    source.remarks += input->remarks;
    const SkipReason reason = input->skip.value_or(SkipReason::kEmpty);
    if (reason == SkipReason::kEmpty) {
      inputs.emplace_back(std::move(input->file), input->skip ? 0 : input->rows());
    } else if (needs_all) {
      throw Error(
          ErrorKind::kConflict,
          fmt::format("cannot finish an interrupted step without all its files, and {}; restore it, or "
                      "repartition to a new destination",
                      WhyLeft(uri_of(*input), reason, input->cause)));
    } else {
      source.skipped[reason].Add(input->file);
      source.bad_files.push_back(
          MissingFromCopy(uri_of(*input), input->cause.empty() ? kSkipReasonTexts[reason] : input->cause));
    }
  }
  return inputs;
}

// Returns the rows that the folder now has of the batch.
uint64_t StepRunner::Publish(const std::string& folder, std::vector<Candidate> outputs, Batch batch,
                             PartitionResult& result) {
  for (const Candidate& candidate : outputs) {
    batch.rows += std::get<MovedParquet>(candidate.product).expected.rows;
    for (const Blob& file : candidate.files()) run_.observer().OnMerged(result.uri, file);
  }
  const std::unique_ptr<Transaction> transaction = destination_.Begin(folder);
  result.recovered = transaction->recovered();
  if (const std::optional<Batch> earlier = transaction->FindPublished(batch)) return earlier->rows;
  CommitAndNote(*transaction, verifier_.ApproveWrite(std::move(outputs), batch, result.uri), result);
  return batch.rows;
}

}  // namespace lakepack
