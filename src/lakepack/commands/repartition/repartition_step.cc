#include "lakepack/commands/repartition/repartition_step.h"

#include <fmt/format.h>

#include "lakepack/exec/fetcher.h"
#include "lakepack/model/hive/layout.h"

namespace lakepack {
namespace {

// Each waits on a dozen requests in a row.
constexpr size_t kSwapsAtOnce = 16;

}  // namespace

StepRunner::StepRunner(Session& session, const Job& job, ObjectStore& source, Table& destination,
                       StepLog& log, Observer& observer, RunResult& run)
    : session_(session),
      job_(job),
      source_(source),
      destination_(destination),
      log_(log),
      observer_(observer),
      run_(run),
      pages_(session.memory().pages()),
      workspace_{session.runtime().cpu, pages_, session.memory().limits()},
      verifier_(job.options.files.verify, workspace_),
      converter_(job.text_schema.empty()
                     ? nullptr
                     : std::make_unique<txt::Converter>(job.text_schema, job.text.options.instants, kMiB)),
      decoder_({.text = job.text, .converts = true, .converter = converter_.get()}, verifier_, workspace_),
      partitioner_(job.plan.spec, job.plan.dropped_keys),
      // The listing is held three times: as it was, as what is left, and in the steps.
      memory_{session.memory().partitions(3 * 256 * (job.plan.read.files + job.plan.done.files))},
      spool_dir_(session.SpoolDir(destination.NearbySpoolDir(job.options.destination.prefix))) {}

bool StepRunner::Begin(std::deque<DataFile> files) { return Run(std::move(files), nullptr); }

bool StepRunner::Resume(const Step& step) {
  std::deque<DataFile> files;
  for (const SourceFile& input : step.inputs) files.push_back(input.file);
  return Run(std::move(files), &step);
}

bool StepRunner::Run(std::deque<DataFile> files, const Step* recorded) {
  const RepartitionOptions& options = job_.options;
  const Arrangement arrangement{.sort_by = job_.plan.sort_by};
  pq::MergeSettings settings = options.files.ForMerge(memory_, spool_dir_);
  settings.row_group_size = job_.plan.row_group_size;
  std::deque<PartitionResult> results;
  PartitionResult source{.uri = options.source.ToString()};
  bool finished = false;
  NoteProblem(source, [&] {
    Shuffler shuffler(arrangement, settings, memory_, workspace_);
    Step step{.batch = recorded != nullptr ? recorded->batch : "step-" + session_.runtime().random.Id(24),
              .source = source.uri,
              .partition_by = Spell(job_.plan.spec),
              .inputs = Read(std::move(files), recorded != nullptr, shuffler, source)};
    finished = step.inputs.empty();
    if (session_.stop_requested() || finished) return;
    if (recorded == nullptr) log_.Add(step);

    std::atomic<uint64_t> published = 0;
    std::atomic<bool> store_fails = false;
    MemoryBudget slots(2 * kSwapsAtOnce);
    ThreadPool drivers(session_.runtime().concurrent() ? kSwapsAtOnce : 0);
    TaskGroup swaps(drivers);
    const auto publish = [&](uint32_t number, std::map<size_t, Candidate> outputs) {
      const std::string folder = options.destination.prefix + partitioner_.folder(number);
      PartitionResult& result = results.emplace_back(options.destination.At(folder).ToString());
      swaps.Run([&, folder, outputs = std::move(outputs),
                 slot = std::make_unique<MemoryBudget::Reservation>(slots, 1)] mutable {
        std::vector<Candidate> candidates;
        for (auto& [family, candidate] : outputs) candidates.push_back(std::move(candidate));
        NoteProblem(result,
                    [&] { published += Publish(folder, std::move(candidates), {.id = step.batch}, result); });
        if (result.problem && result.problem->transient()) store_fails = true;
      });
    };
    const bool divided = shuffler.Finish(publish, [&] { return !session_.stop_requested() && !store_fails; });
    swaps.Wait();
    if (store_fails) run_.stopped = StopCause::kStoreFailing;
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
    for (const SourceFile& input : step.inputs) run_.read.Add(input.file.size);
    run_.rows_read += rows;
    finished = true;
  });
  if (session_.stop_requested()) run_.stopped = StopCause::kInterrupted;
  std::ranges::sort(results, {}, &PartitionResult::uri);
  std::ranges::move(results, std::back_inserter(run_.partitions));
  if (source.problem || !source.skipped.empty() || source.remarks != txt::Remarks())
    run_.partitions.push_back(std::move(source));
  return finished && run_.stopped == StopCause::kNone;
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
  Fetcher fetcher(session_.runtime(), source_, root, std::move(files), memory_, spool_dir_, take);
  while (!session_.stop_requested()) {
    std::optional<Input> input = fetcher.Next();
    if (!input) break;
    observer_.OnProgress({1, input->file.size});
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
    for (const Blob& file : candidate.files()) observer_.OnMerged(result.uri, file);
  }
  const std::unique_ptr<Transaction> transaction = destination_.Begin(folder);
  result.recovered = transaction->recovered();
  if (const std::optional<Batch> earlier = transaction->FindPublished(batch)) return earlier->rows;
  CommitAndNote(*transaction, verifier_.ApproveWrite(std::move(outputs), batch, result.uri), result);
  return batch.rows;
}

}  // namespace lakepack
