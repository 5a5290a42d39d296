#include "lakepack/exec/rewrite/partition_compactor.h"

#include <fmt/format.h>

#include "lakepack/exec/fetcher.h"
#include "lakepack/exec/rewrite/partition_arranger.h"
#include "lakepack/format/text/csv/csv_dialect.h"
#include "lakepack/model/hive/file_name.h"
#include "lakepack/store/wrappers/keeping_store.h"

namespace lakepack {
namespace {

// Each is held in memory while they are united.
constexpr size_t kMostShapesUnified = 1024;
constexpr size_t kMostNotes = 20;

}  // namespace

PartitionCompactor::PartitionCompactor(const CompactionJob& job, Transaction& transaction, Uri folder,
                                       RollingWriter::Settings settings, const PartitionMemory& memory,
                                       PartitionResult& result)
    : job_(job),
      transaction_(transaction),
      folder_(std::move(folder)),
      settings_(std::move(settings)),
      memory_(memory),
      result_(result),
      commit_thread_(job.run.concurrent() ? 1 : 0),
      commit_(commit_thread_) {}

void PartitionCompactor::Execute(std::vector<DataFile> files,
                                 const std::vector<std::optional<SkipReason>>& reasons,
                                 const std::function<FileGroup(const DataFile&)>& group_of) {
  std::map<std::pair<std::string, std::optional<uint32_t>>, std::deque<DataFile>> groups;
  for (size_t i = 0; i < files.size(); ++i) {
    if (const std::optional<SkipReason> reason = reasons[i]) {
      Skip(std::move(files[i]), *reason);
    } else {
      const FileGroup group = group_of(files[i]);
      std::deque<DataFile>& members = groups[{std::string(group.ending), group.bucket}];
      members.push_back(std::move(files[i]));
    }
  }
  files = std::vector<DataFile>();
  try {
    for (auto& [group, members] : groups) MergeGroup(std::move(members));
    CommitHeld();
    // One such file has nothing to be joined to, whatever its first row is.
    if (unclear_.size() == 1) Skip(std::exchange(unclear_, {}).front(), SkipReason::kAlone);
    CopySkipped();
  } catch (...) {
    commit_.Wait();  // If a swap has failed too, that matters more.
    throw;
  }
  commit_.Wait();
  RefuseUnclearHeaders();
}

void PartitionCompactor::MergeGroup(std::deque<DataFile> files) {
  const bool arranges = !job_.arrangement.empty();
  KeepingStore store(job_.store, spool_dir(), job_.unifies || arranges ? memory_.kept_in_spool() : 0);
  if (job_.unifies) Unify(files, store);
  if (arranges) return Arrange(std::move(files), store);
  store.KeepNoMore();
  Merge(std::move(files), store);
  while (!deferred_.empty()) {
    auto [group, when_alone] = std::move(deferred_.extract(deferred_.begin()).mapped());
    if (group.size() == 1 && when_alone) {
      Skip(std::move(group.front()), *when_alone);
    } else {
      Merge(std::move(group), store);
    }
  }
}

void PartitionCompactor::Arrange(std::deque<DataFile> files, KeepingStore& store) {
  const InputDecoder::Place where = place();
  PartitionArranger arranger(job_, transaction_, store, where, settings_, memory_,
                             {[&](Candidate candidate) { Accept(std::move(candidate)); },
                              [&](DataFile file, SkipReason reason, const std::string& cause) {
                                Skip(std::move(file), reason, cause);
                              },
                              [&](std::deque<DataFile> in_order) { Merge(std::move(in_order), store); }});
  const bool changes_shapes =
      (unifier_ && !unifier_->empty()) || (job_.converts && std::ranges::any_of(files, MayBeText));
  if (!changes_shapes && !job_.arrangement.folds())
    return arranger.Sort(std::move(files), [&] { store.KeepNoMore(); });
  store.KeepNoMore();
  arranger.Shuffle(std::move(files));
}

// The schema must be known before the first page is written, so every footer is read first.
void PartitionCompactor::Unify(const std::deque<DataFile>& files, ObjectStore& store) {
  Fetcher fetcher(job_.run, store, folder_, files, memory_, spool_dir(), nullptr);
  std::vector<pq::Unifier::Example> shapes;
  std::set<uint64_t> fingerprints;
  const auto add = [&](const std::shared_ptr<const pq::Shape>& shape, const std::string& name) {
    if (shapes.size() < kMostShapesUnified && fingerprints.insert(shape->fingerprint).second)
      shapes.push_back({shape, name});
  };
  while (!job_.run.stop().ends_reading()) {
    std::optional<Input> input = fetcher.Next();
    if (!input) break;
    transaction_.KeepAlive();
    job_.decoder.VisitFooter(
        *input, [&](const pq::Footer& /*footer*/, const auto& shape) { add(shape, input->file.name); });
  }
  if (const auto converted = job_.decoder.converted_shape();
      converted && std::ranges::any_of(files, MayBeText))
    add(converted, "the converted text");
  result_.notes.append_range(unifier_.emplace(shapes, job_.unifies.value()).reasons());
  if (result_.notes.size() > kMostNotes) result_.notes.resize(kMostNotes);
  if (shapes.size() == kMostShapesUnified)
    result_.notes.push_back(
        fmt::format("only the first {} schemas are united in one run", FormatCount(kMostShapesUnified)));
}

void PartitionCompactor::Merge(std::deque<DataFile> files, ObjectStore& store) {
  uint64_t bytes_to_come = 0;
  for (const DataFile& file : files) bytes_to_come += file.size;
  Fetcher fetcher(
      job_.run, store, folder_, std::move(files), memory_, spool_dir(),
      [&](uint64_t keep_bytes, Input& input) { job_.decoder.Decode(place(), keep_bytes, input); });
  RollingWriter writer(settings_, memory_, job_.workspace,
                       {[&](Candidate candidate) { Accept(std::move(candidate)); },
                        [&](DataFile file, SkipReason reason) { Skip(std::move(file), reason); }});
  while (!job_.run.stop().ends_reading()) {
    std::optional<Input> input = fetcher.Next();
    if (!input) break;
    transaction_.KeepAlive();
    bytes_to_come -= std::min(bytes_to_come, input->file.size);
    Take(std::move(*input), bytes_to_come, writer);
  }
  for (DataFile& file : fetcher.Abandon()) Skip(std::move(file), SkipReason::kNotReached);
  if (!job_.run.stop().ends_work() && !held_back_) writer.Finish();
  const SkipReason reason = !job_.run.stop().ends_reading() ? SkipReason::kHeldBack : SkipReason::kNotReached;
  for (DataFile& file : writer.Abandon()) Skip(std::move(file), reason);
}

// Once a partition is held back, the rest of it is still read, so that every bad file is named in one run.
void PartitionCompactor::Take(Input input, uint64_t bytes_to_come, RollingWriter& writer) {
  // A conversion takes whatever might be text, of any size.
  if (input.parquet && !input.converted && input.file.size >= settings_.small_size)
    input.skip = SkipReason::kRightSized;
  if (held_back_ && !input.skip) input.skip = SkipReason::kHeldBack;
  if (!input.skip && !writer.HasRoomFor(input)) {
    Deferred& group = deferred_[{KindOf(input), input.attributes}];
    group.when_alone = ReasonWhenAlone(input);
    group.files.push_back(std::move(input.file));
    return;
  }
  job_.run.observer().OnProgress({1, input.file.size});
  if (const std::optional<SkipReason> reason = input.skip) {
    Skip(std::move(input.file), *reason, input.cause);
  } else {
    writer.Add(std::move(input), bytes_to_come);
  }
}

void PartitionCompactor::Accept(Candidate candidate) {
  for (const Blob& file : candidate.files()) job_.run.observer().OnMerged(result_.uri, file);
  if (settings_.converts_in_one_swap) return held_.push_back(std::move(candidate));
  const Tally tally{candidate.remarks, candidate.folded};
  CommitLater([this, candidate = std::move(candidate)] mutable { return Approve(std::move(candidate)); },
              tally);
}

Change PartitionCompactor::Approve(Candidate candidate) const {
  job_.run.stop().ThrowIfDroppingOutputs();
  Change change = job_.verifier.ApproveMerge(std::move(candidate), result_.uri);
  // A copy may have earlier files, which these overlap.
  if (transaction_.has_all_files()) change.mark = job_.arrangement.Mark();
  return change;
}

void PartitionCompactor::CommitHeld() {
  std::vector<std::pair<Change, Tally>> approved;
  for (Candidate& candidate : std::exchange(held_, {})) {
    if (held_back_) {
      for (SourceFile& source : candidate.sources) Skip(std::move(source.file), SkipReason::kHeldBack);
    } else {
      const Tally tally{candidate.remarks, candidate.folded};
      approved.emplace_back(Approve(std::move(candidate)), tally);
    }
  }
  for (auto& [change, tally] : approved)
    CommitLater([each = std::move(change)] mutable { return std::move(each); }, tally);
}

void PartitionCompactor::CopySkipped() {
  std::ranges::sort(to_copy_, {}, &DataFile::name);
  // A damaged file that engines have been skipping must not be lifted into their way.
  const auto check = [&](uint64_t /*keep_bytes*/, Input& input) {
    input.SkipIfProtected(job_.deletes, job_.run.clock().Now());
    // Its bytes are copied with the headers that decrypt them.
    if (input.skip == SkipReason::kEncrypted) input.skip.reset();
    if (job_.table.in_place() && !input.skip && pq::Sniff(input.bytes) == pq::Magic::kDamaged)
      input.Try([] { ThrowBadInput("it is cut off or damaged"); });
  };
  Fetcher fetcher(job_.run, job_.store, folder_, {to_copy_.begin(), to_copy_.end()}, memory_, spool_dir(),
                  check);
  std::vector<SourceFile> sources;
  std::vector<NewFile> copies;
  uint64_t bytes = 0;
  uint64_t bytes_in_memory = 0;
  const auto commit = [&] {
    if (sources.empty()) return;
    CommitLater(
        [change = Verifier::ApproveCopies(std::exchange(sources, {}), std::exchange(copies, {}))] mutable {
          return std::move(change);
        },
        {});
    bytes = bytes_in_memory = 0;
  };
  while (!job_.run.stop().ends_reading()) {
    std::optional<Input> input = fetcher.Next();
    if (!input) break;
    transaction_.KeepAlive();
    if (const std::optional<SkipReason> reason = input->skip) {
      const std::string why = input->cause.empty() ? std::string(kSkipReasonTexts[*reason]) : input->cause;
      result_.bad_files.push_back(job_.table.in_place() ? BadFile{UriOf(input->file), why}
                                                        : MissingFromCopy(UriOf(input->file), why));
      continue;
    }
    job_.run.observer().OnProgress({1, input->file.size});
    bytes += input->bytes.size();
    bytes_in_memory += input->bytes.in_memory() ? input->bytes.size() : 0;
    copies.push_back(
        {.bytes = input->bytes, .attributes = input->attributes, .original_name = input->file.name});
    sources.push_back({std::move(input->file)});
    if (sources.size() == kMostFilesCopiedInSwap || bytes >= settings_.output.merge.target_size ||
        bytes_in_memory >= memory_.working())
      commit();
  }
  commit();
  for (const DataFile& file : fetcher.Abandon()) result_.skipped[SkipReason::kNotReached].Add(file);
}

void PartitionCompactor::Skip(DataFile file, SkipReason reason, const std::string& cause) {
  // One such footer casts doubt on the whole folder.
  if (reason == SkipReason::kNotPlain && !cause.empty()) {
    throw Error(ErrorKind::kFailed,
                fmt::format("stopped in {} at {}: {}; {}", result_.uri, file.name, cause, kIfPlain));
  }
  if (reason == SkipReason::kUnclearHeader) return unclear_.push_back(std::move(file));
  const bool unconverted = job_.converts && MayBeText(file) && LeavesUnconverted(reason);
  if (job_.table.in_place() && IsLifted(file, reason) && (!unconverted || file.is_misspelt))
    return to_copy_.push_back(std::move(file));
  result_.skipped[reason].Add(file);
  const std::string why = reason == SkipReason::kBad ? cause : std::string(kSkipReasonTexts[reason]);
  held_back_ |= unconverted && settings_.converts_in_one_swap;
  if (job_.table.in_place()) {
    const bool foreign =
        reason == SkipReason::kOrc || reason == SkipReason::kAvro || reason == SkipReason::kUnknownFormat;
    if (reason == SkipReason::kBad || (unconverted && foreign))
      result_.bad_files.push_back({UriOf(file), why});
  } else if (IsCopied(reason) && !unconverted) {
    if (reason == SkipReason::kBad) result_.bad_files.push_back({UriOf(file), why});
    to_copy_.push_back(std::move(file));
  } else if (reason != SkipReason::kNotReached && !IsNoPartOfRun(reason)) {
    result_.bad_files.push_back(MissingFromCopy(UriOf(file), why));
  }
}

void PartitionCompactor::RefuseUnclearHeaders() const {
  if (unclear_.empty()) return;
  for (const DataFile& file : unclear_) result_.skipped[SkipReason::kUnclearHeader].Add(file);
  throw Error(ErrorKind::kFailed, fmt::format("left {} alone: {}", Counted(unclear_.size(), "CSV file"),
                                              txt::UnclearHeader(UriOf(unclear_.front()))));
}

// One at a time, which bounds the spool, and stops the merging soon after a failure.
void PartitionCompactor::CommitLater(std::move_only_function<Change()> approve, const Tally& tally) {
  commit_.Wait();
  commit_.Run([this, approve = std::move(approve), tally] mutable {
    CommitAndNote(transaction_, approve(), result_);
    result_.remarks += tally.remarks;
    result_.folded += tally.folded;
  });
  if (!job_.run.concurrent()) commit_.Wait();
}

}  // namespace lakepack
