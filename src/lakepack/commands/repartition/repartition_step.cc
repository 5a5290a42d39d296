#include "lakepack/commands/repartition/repartition_step.h"

#include <fmt/format.h>

namespace lakepack {
namespace {

// Each waits on a dozen requests in a row.
constexpr size_t kSwapsAtOnce = 16;

}  // namespace

StepRunner::StepRunner(Run& run, const Job& job, ObjectStore& source, InPlaceTable& destination, StepLog& log,
                       RunResult& run_result)
    : run_(run),
      job_(job),
      source_(source),
      destination_(destination),
      log_(log),

      run_result_(run_result),

      rewrite_(run, job.options.files.verify,
               {.text = job.text, .converts = true, .columns = job.text_schema}),
      partitioner_(job.plan.spec, job.plan.dropped_keys),
      // The listing is held three times: as it was, as what is left, and in the steps.
      listing_(run.partition_budget(), 3 * 256 * (job.plan.read.files + job.plan.done.files)),
      temp_dir_(run.TempDir(destination.NearbyTempDir(job.options.destination.prefix))) {}

bool StepRunner::Begin(std::deque<DataFile> files) { return Execute(std::move(files), nullptr); }

bool StepRunner::Resume(const Step& step) {
  std::deque<DataFile> files;
  for (const SourceFile& input : step.inputs) files.push_back(input.file);
  return Execute(std::move(files), &step);
}

// Gathers a step's inputs, records the step, and only then starts the swap of each folder.
class StepRunner::Sink final : public RewriteSink {
 public:
  Sink(StepRunner& runner, const Step* recorded)
      : step{.batch = recorded != nullptr ? recorded->batch : "step-" + runner.run_.random().Id(24),
             .source = runner.job_.options.source.ToString(),
             .partition_by = ToString(runner.job_.plan.spec)},
        source{.uri = step.source},
        runner_(runner),
        is_recorded_(recorded != nullptr) {}

  void OnRead(const Input& input) override {
    source.counters += input.counters;
    if (input.skip.value_or(SkipReason::kEmpty) == SkipReason::kEmpty)
      step.inputs.emplace_back(input.file, input.skip ? 0 : input.rows());
  }

  void OnLeft(DataFile file, SkipReason reason, const std::string& cause) override {
    if (reason == SkipReason::kEmpty || reason == SkipReason::kNotReached) return;
    const std::string uri = Locate(runner_.job_.plan.source, file);
    if (is_recorded_) {
      throw Error(ErrorKind::kConflict,
                  fmt::format("cannot finish an interrupted step without all its files, and {}; restore it, "
                              "or repartition to a new destination",
                              WhyLeft(uri, reason, cause)));
    }
    source.skipped[reason].Add(file);
    source.bad_files.push_back(MissingFromCopy(uri, cause.empty() ? kSkipReasonTexts[reason] : cause));
  }

  void OnOutputs(uint32_t number, std::vector<Candidate> outputs) override {
    Record();
    const Uri& destination = runner_.job_.options.destination;
    const std::string folder = destination.prefix + runner_.partitioner_.folder(number);
    PartitionResult& result = results.emplace_back(destination.At(folder).ToString());
    (*start)(
        result, 0,
        [this, &result, folder, outputs = std::move(outputs)](const PartitionMemory& /*memory*/) mutable {
          published += runner_.Publish(folder, std::move(outputs), {.id = step.batch}, result);
        });
  }

  void Record() {
    if (!std::exchange(is_recorded_, true)) runner_.log_.Add(step);
  }

  Step step;
  PartitionResult source;
  const StartPartition* start = nullptr;
  std::deque<PartitionResult> results;
  std::atomic<uint64_t> published = 0;

 private:
  StepRunner& runner_;
  bool is_recorded_;
};

bool StepRunner::Execute(std::deque<DataFile> files, const Step* recorded) {
  Stop& stop = run_.stop();
  const MemoryBudget::Reservation reserved(run_.partition_budget(), UINT64_MAX,
                                           [&] { return stop.ends_work(); });
  const PartitionMemory memory{reserved.bytes()};
  RewriteTask task{.source = {run_, source_, job_.plan.source, memory, temp_dir_},
                   .settings = {.output = {.merge = job_.options.files.ForMerge(memory, temp_dir_)}},
                   .arrangement = {.sort_by = job_.plan.sort_by},
                   .partitioner = &partitioner_};
  task.settings.output.merge.row_group_size = job_.plan.row_group_size;
  Sink sink(*this, recorded);
  bool finished = false;
  NoteProblem(sink.source, [&] {
    ForEachPartition(run_, kSwapsAtOnce, [&](const StartPartition& start) {
      sink.start = &start;
      RewritePartition(rewrite_, task, std::move(files), sink);
    });
    if (stop.ends_reading() ||
        std::ranges::any_of(sink.results, [](const auto& each) { return each.problem.has_value(); }))
      return;
    uint64_t rows = 0;
    for (const SourceFile& input : sink.step.inputs) rows += input.rows;
    if (sink.published != rows) {
      throw Error(ErrorKind::kFailed,
                  fmt::format("verification failed: {} were read, and {} published; please report this",
                              Counted(rows, "row"), FormatCount(sink.published)));
    }
    if (!sink.step.inputs.empty()) {
      sink.Record();
      log_.FinishLast();
    }
    for (const SourceFile& input : sink.step.inputs) run_result_.read.Add(input.file.size);
    run_result_.rows_read += rows;
    finished = true;
  });
  run_result_.stopped = stop.cause();
  std::ranges::sort(sink.results, {}, &PartitionResult::uri);
  std::ranges::move(sink.results, std::back_inserter(run_result_.partitions));
  if (sink.source.problem || !sink.source.skipped.empty() || sink.source.counters != txt::ParseCounters())
    run_result_.partitions.push_back(std::move(sink.source));
  return finished && run_result_.stopped == StopCause::kNone;
}

// Returns the rows that the folder now has of the batch.
uint64_t StepRunner::Publish(const std::string& folder, std::vector<Candidate> outputs, Batch batch,
                             PartitionResult& result) {
  for (const Candidate& candidate : outputs) {
    batch.rows += candidate.product->rows();
    for (const Blob& file : candidate.product->bodies()) run_.observer().OnMerged(result.uri, file);
  }
  const std::unique_ptr<LeasedTransaction> transaction = destination_.BeginLeased(folder);
  result.recovered = transaction->recovered();
  if (const std::optional<Batch> earlier = transaction->FindPublished(batch)) return earlier->rows;
  CommitAndNote(*transaction, rewrite_.verifier.ApproveWrite(std::move(outputs), batch, result.uri), result);
  return batch.rows;
}

}  // namespace lakepack
