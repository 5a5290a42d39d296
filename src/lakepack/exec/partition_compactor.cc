#include "lakepack/exec/partition_compactor.h"

#include "lakepack/exec/fetcher.h"

namespace lakepack {
namespace {}  // namespace

PartitionCompactor::PartitionCompactor(const CompactionJob& job, Transaction& transaction, Uri folder,
                                       RollingWriter::Settings settings, const PartitionMemory& memory,
                                       PartitionResult& result)
    : job_(job),
      transaction_(transaction),
      folder_(std::move(folder)),
      settings_(std::move(settings)),
      memory_(memory),
      result_(result),
      commit_thread_(job.runtime.concurrent() ? 1 : 0),
      commit_(commit_thread_) {}

void PartitionCompactor::Run(std::vector<DataFile> files,
                             const std::vector<std::optional<SkipReason>>& reasons) {
  std::deque<DataFile> inputs;
  for (size_t i = 0; i < files.size(); ++i) {
    if (const std::optional<SkipReason> reason = reasons[i]) {
      Skip(std::move(files[i]), *reason);
    } else {
      inputs.push_back(std::move(files[i]));
    }
  }
  files = std::vector<DataFile>();
  try {
    Merge(std::move(inputs));
    while (!deferred_.empty()) {
      std::deque<DataFile> group = std::move(deferred_.extract(deferred_.begin()).mapped());
      if (group.size() == 1) {
        Skip(std::move(group.front()), SkipReason::kAlone);
      } else {
        Merge(std::move(group));
      }
    }
    CopySkipped();
  } catch (...) {
    commit_.Wait();  // If a swap has failed too, that matters more.
    throw;
  }
  commit_.Wait();
}

void PartitionCompactor::Merge(std::deque<DataFile> files) {
  Fetcher fetcher(job_.runtime, job_.table.store(), folder_, std::move(files), memory_,
                  settings_.merge.spool_dir, &job_.decoder);
  const auto output = [&](Candidate candidate) {
    job_.observer.OnMerged(result_.uri, candidate.output.bytes);
    CommitLater([this, candidate = std::move(candidate)] mutable {
      return job_.verifier.ApproveMerge(std::move(candidate), result_.uri);
    });
  };
  RollingWriter writer(settings_, memory_, job_.workspace,
                       {output, [&](DataFile file) { Skip(std::move(file), SkipReason::kAlone); }});

  while (job_.signal() == Signal::kGoOn) {
    std::optional<Input> input = fetcher.Next();
    if (!input) break;
    transaction_.KeepAlive();
    if (input->parquet && !writer.HasRoomFor(*input)) {
      deferred_[{input->parquet->shape()->fingerprint, input->attributes}].push_back(std::move(input->file));
      continue;
    }
    job_.observer.OnProgress({1, input->file.size});
    if (const std::optional<SkipReason> reason = input->skip) {
      Skip(std::move(input->file), *reason, input->cause);
    } else {
      writer.Add(std::move(*input));
    }
  }
  for (DataFile& file : fetcher.Abandon()) Skip(std::move(file), SkipReason::kNotReached);
  if (job_.signal() != Signal::kStop) writer.Finish();
  for (DataFile& file : writer.Abandon()) Skip(std::move(file), SkipReason::kNotReached);
}

void PartitionCompactor::CopySkipped() {
  std::ranges::sort(to_copy_, {}, &DataFile::name);
  Fetcher fetcher(job_.runtime, job_.table.store(), folder_, {to_copy_.begin(), to_copy_.end()}, memory_,
                  settings_.merge.spool_dir, nullptr);
  std::vector<SourceFile> sources;
  std::vector<NewFile> copies;
  uint64_t bytes = 0;
  uint64_t bytes_in_memory = 0;
  const auto commit = [&] {
    if (sources.empty()) return;
    CommitLater(
        [change = Verifier::ApproveCopies(std::exchange(sources, {}), std::exchange(copies, {}))] mutable {
          return std::move(change);
        });
    bytes = bytes_in_memory = 0;
  };
  while (job_.signal() == Signal::kGoOn) {
    std::optional<Input> input = fetcher.Next();
    if (!input) break;
    transaction_.KeepAlive();
    if (const std::optional<SkipReason> reason = input->skip) {
      result_.bad_files.push_back(MissingFromCopy(
          UriOf(input->file), input->cause.empty() ? kSkipReasonTexts[*reason] : input->cause));
      continue;
    }
    job_.observer.OnProgress({1, input->file.size});
    bytes += input->bytes.size();
    bytes_in_memory += input->bytes.in_memory() ? input->bytes.size() : 0;
    copies.push_back(
        {.bytes = input->bytes, .attributes = input->attributes, .original_name = input->file.name});
    sources.push_back({std::move(input->file)});
    if (sources.size() == kMostFilesCopiedInSwap || bytes >= settings_.merge.target_size ||
        bytes_in_memory >= memory_.working())
      commit();
  }
  commit();
  for (const DataFile& file : fetcher.Abandon()) result_.skipped[SkipReason::kNotReached].Add(file);
}

void PartitionCompactor::Skip(DataFile file, SkipReason reason, const std::string& cause) {
  result_.skipped[reason].Add(file);
  if (reason == SkipReason::kBad) result_.bad_files.push_back({UriOf(file), cause});
  if (job_.table.in_place() || reason == SkipReason::kNotReached) return;
  if (IsCopied(reason)) {
    to_copy_.push_back(std::move(file));
  } else {
    result_.bad_files.push_back(MissingFromCopy(UriOf(file), kSkipReasonTexts[reason]));
  }
}

// One at a time, which bounds the spool, and stops the merging soon after a failure.
void PartitionCompactor::CommitLater(std::move_only_function<Change()> approve) {
  commit_.Wait();
  commit_.Run(
      [this, approve = std::move(approve)] mutable { CommitAndNote(transaction_, approve(), result_); });
  if (!job_.runtime.concurrent()) commit_.Wait();
}

}  // namespace lakepack
