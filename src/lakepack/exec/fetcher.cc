#include "lakepack/exec/fetcher.h"

namespace lakepack {
namespace {

constexpr uint64_t kGroupBytes = kMiB;
constexpr size_t kGroupFiles = 64;

// What a file counts as, at least, which bounds the files ahead as well as their bytes.
constexpr uint64_t kLeastFileBytes = 8 * kKiB;

// A local read has no latency to hide, and pages that wait too long leave the processor's cache.
constexpr uint64_t kLocalReadAheadPerThread = 4 * kMiB;

// Few files decode to more than this many times their size. Those that do are decoded twice.
constexpr uint64_t kUsualExpansion = 24;

}  // namespace

Fetcher::Fetcher(Run& run, ObjectStore& store, Uri folder, std::deque<DataFile> files,
                 const PartitionMemory& memory, std::string spool_dir, Decoder decoder)
    : run_(run),
      store_(store),
      folder_(std::move(folder)),
      memory_(memory),
      spool_dir_(std::move(spool_dir)),
      decoder_(std::move(decoder)),
      files_(std::move(files)) {}

Fetcher::~Fetcher() { abandoned_ = true; }

std::optional<Input> Fetcher::Next() {
  if (!groups_.empty() && yielded_ == groups_.front().inputs.size()) {
    bytes_ahead_ -= groups_.front().bytes;
    decode_bytes_ahead_ -= groups_.front().decode_bytes;
    groups_.pop_front();
    --decoding_;
    yielded_ = 0;
  }
  if (yielded_ == 0) {
    StartDownloads();
    if (groups_.empty()) return std::nullopt;
    groups_.front().downloads.Wait();
    StartDecoding();
    groups_.front().decoding.Wait();
  }
  return std::move(groups_.front().inputs[yielded_++]);
}

std::deque<DataFile> Fetcher::Abandon() {
  abandoned_ = true;
  std::deque<DataFile> left;
  for (const Group& group : groups_) {
    for (const Input& input : std::span(group.inputs).subspan(std::exchange(yielded_, 0)))
      left.push_back(input.file);
  }
  groups_.clear();
  std::ranges::move(std::exchange(files_, {}), std::back_inserter(left));
  return left;
}

void Fetcher::StartDownloads() {
  const bool remote = store_.traits().remote;
  const uint64_t window =
      remote ? memory_.read_ahead()
             : std::min(memory_.read_ahead(), kLocalReadAheadPerThread * (run_.cpu().max_threads() + 1));
  const auto weight = [&](const DataFile& file) {
    return Spools(file) ? window / 4 : std::max(file.size, kLeastFileBytes);
  };
  while (!files_.empty() && (groups_.empty() || bytes_ahead_ + weight(files_.front()) <= window)) {
    Group& group = groups_.emplace_back(run_);
    while (!files_.empty() && group.inputs.size() < kGroupFiles &&
           (group.inputs.empty() || group.bytes + weight(files_.front()) <= kGroupBytes)) {
      group.bytes += weight(files_.front());
      group.inputs.push_back({.file = std::move(files_.front()), .number = started_++});
      files_.pop_front();
    }
    bytes_ahead_ += group.bytes;
    const size_t step = remote ? 1 : group.inputs.size();
    for (size_t first = 0; first < group.inputs.size(); first += step) {
      group.downloads.Run([this, inputs = std::span(group.inputs).subspan(first, step)] {
        for (Input& input : inputs) {
          if (!abandoned_) Download(store_, folder_.prefix, Spools(input.file) ? spool_dir_ : "", input);
        }
      });
    }
  }
}

void Fetcher::StartDecoding() {
  const size_t most_groups = 2 + (2 * run_.cpu().max_threads());
  while (decoding_ < std::min(groups_.size(), most_groups) && groups_[decoding_].downloads.done()) {
    Group& group = groups_[decoding_];
    const uint64_t wanted = std::min(group.bytes * kUsualExpansion, memory_.decode_ahead() / 2);
    if (decoding_ > 0 && decode_bytes_ahead_ + wanted > memory_.decode_ahead()) return;
    group.downloads.Wait();
    group.decode_bytes = wanted;
    decode_bytes_ahead_ += wanted;
    ++decoding_;
    if (decoder_ != nullptr) group.decoding.Run([this, &group] { Decode(group); });
  }
}

void Fetcher::Decode(Group& group) {
  run_.cpu().ParallelFor(group.inputs.size(), [&](size_t i) {
    Input& input = group.inputs[i];
    // A quarter is left for what describes the pages.
    const double share = 0.75 * static_cast<double>(std::max(input.file.size, kLeastFileBytes)) /
                         static_cast<double>(group.bytes);
    if (!abandoned_)
      decoder_(static_cast<uint64_t>(std::min(share, 0.75) * static_cast<double>(group.decode_bytes)), input);
  });
}

}  // namespace lakepack
