#include "lakepack/exec/rewrite/partition_arranger.h"

#include <fmt/format.h>

#include "lakepack/exec/fetcher.h"
#include "lakepack/model/hive/file_name.h"
#include "lakepack/plan/sort_plan.h"

namespace lakepack {
namespace {

shuffle::KeySpan SpanOf(const Blob& file, const pq::Footer& footer, const pq::Shape& shape,
                        const Order& order, const pq::Workspace& workspace) {
  shuffle::KeyEncoder encoder(shape, order);
  shuffle::KeySpan span;
  Buffer key;
  pq::ForEachBlock(file, footer, shape, encoder.columns(), workspace, [&](const pq::RowBlock& block) {
    encoder.Load(block);
    for (size_t row = 0; row < block.rows; ++row) {
      key.Clear();
      encoder.Append(row, key);
      span.Add(key.view());
    }
  });
  return span;
}

}  // namespace

// The sources of one family.
struct PartitionArranger::Taken {
  void Add(Input& input, const RollingWriter::Settings& settings) {
    SourceFile& source = sources.emplace_back(std::move(input.file), input.rows());
    converted |= input.converted;
    remarks += input.remarks;
    if (!settings.keep_originals_until) return;
    if (!archive) archive.emplace(settings.output.merge.spool_dir);
    archive->Add(input.bytes, input.attributes, source);
  }

  void HandTo(Candidate& candidate, const RollingWriter::Settings& settings) {
    candidate.sources = std::move(sources);
    candidate.remarks = remarks;
    candidate.changes_format = converted;
    if (converted) candidate.named_like = AsParquetName(candidate.sources.back().file.name);
    if (archive) candidate.archive = {std::move(*archive).Finish(), settings.keep_originals_until.value()};
  }

  std::vector<SourceFile> sources;
  std::optional<TarWriter> archive;
  txt::Remarks remarks;
  bool converted = false;
};

void PartitionArranger::Sort(std::deque<DataFile> files, const std::function<void()>& surveyed) {
  struct Kind {
    std::vector<DataFile> files;
    std::vector<KeyedFile> keys;
  };
  std::vector<shuffle::KeySpan> spans(files.size());
  std::vector<std::shared_ptr<const pq::Shape>> shape_of(files.size());
  const auto survey = [&](uint64_t /*keep_bytes*/, Input& input) {
    job_.decoder.VisitFooter(
        input, [&](const pq::Footer& footer, const std::shared_ptr<const pq::Shape>& shape) {
          spans[input.number] = SpanOf(input.bytes, footer, *shape, job_.arrangement.sort_by, job_.workspace);
          shape_of[input.number] = shape;
        });
  };
  std::map<std::pair<uint64_t, Attributes>, Kind> kinds;
  std::vector<std::shared_ptr<const pq::Shape>> shapes;
  Fetcher fetcher(job_.run, store_, place_.folder, std::move(files), memory_, place_.spool_dir, survey);
  while (!job_.run.stop().ends_reading()) {
    std::optional<Input> input = fetcher.Next();
    if (!input) break;
    transaction_.KeepAlive();
    const std::shared_ptr<const pq::Shape> shape = std::move(shape_of[input->number]);
    if (!shape) {
      sinks_.left(std::move(input->file), input->skip.value_or(SkipReason::kNotParquet), input->cause);
      continue;
    }
    Kind& kind = kinds[{shape->fingerprint, input->attributes}];
    if (kind.files.empty()) shapes.push_back(shape);
    auto& [first, last, is_sorted] = spans[input->number];
    kind.keys.push_back(
        {std::move(first), std::move(last), is_sorted, input->file.size < settings_.small_size});
    kind.files.push_back(std::move(input->file));
  }
  for (DataFile& file : fetcher.Abandon()) sinks_.left(std::move(file), SkipReason::kNotReached, {});
  surveyed();
  if (!job_.run.stop().ends_reading()) CheckColumns(shapes);
  columns_checked_ = true;

  for (auto& [fingerprint, kind] : kinds) {
    for (const Stretch& stretch : PlanSort(kind.keys)) {
      std::deque<DataFile> taken;
      for (const size_t i : stretch.files) taken.push_back(std::move(kind.files[i]));
      if (stretch.way == Stretch::Way::kLeave) {
        sinks_.left(std::move(taken.front()), SkipReason::kArranged, {});
      } else if (stretch.way == Stretch::Way::kMerge) {
        sinks_.in_order(std::move(taken));
      } else {
        std::ranges::sort(taken, {}, &DataFile::name);
        Shuffle(std::move(taken));
      }
    }
  }
}

void PartitionArranger::Shuffle(std::deque<DataFile> files) {
  Shuffler shuffler(job_.arrangement, settings_.output.merge, memory_, job_.workspace);
  std::vector<size_t> family_of(files.size());
  const auto take = [&](uint64_t keep_bytes, Input& input) {
    job_.decoder.DecodeToMove(place_, keep_bytes, input, [&](const Shuffler::Source& rows) {
      family_of[input.number] = shuffler.Add(rows);
    });
  };
  std::map<size_t, Taken> families;
  std::string missing;
  {
    Fetcher fetcher(job_.run, store_, place_.folder, std::move(files), memory_, place_.spool_dir, take);
    while (!job_.run.stop().ends_reading()) {
      std::optional<Input> input = fetcher.Next();
      if (!input) break;
      transaction_.KeepAlive();
      job_.run.observer().OnProgress({1, input->file.size});
      if (const std::optional<SkipReason> reason = input->skip) {
        if (missing.empty() && reason != SkipReason::kEmpty)
          missing = WhyLeft(UriOf(input->file), *reason, input->cause);
        sinks_.left(std::move(input->file), *reason, input->cause);
      } else {
        families[family_of[input->number]].Add(*input, settings_);
      }
    }
    for (DataFile& file : fetcher.Abandon()) sinks_.left(std::move(file), SkipReason::kNotReached, {});
  }

  // Rows that are in the sorter cannot be taken out again, so a run that stops reading gives them all up.
  if (!job_.run.stop().ends_reading()) {
    if (job_.arrangement.folds()) CheckFoldIsWhole(families, missing);
    std::vector<std::shared_ptr<const pq::Shape>> shapes;
    for (const size_t family : families | std::views::keys) shapes.push_back(shuffler.shape_of(family));
    if (!columns_checked_) CheckColumns(shapes);
    const auto deliver = [&](uint32_t /*folder*/, std::map<size_t, Candidate> outputs) {
      for (auto& [family, candidate] : outputs) {
        families.extract(family).mapped().HandTo(candidate, settings_);
        sinks_.output(std::move(candidate));
      }
    };
    shuffler.Finish(deliver, [&] {
      transaction_.KeepAlive();
      return !job_.run.stop().ends_work();
    });
  }
  for (auto& [family, taken] : families) {
    for (SourceFile& source : taken.sources) sinks_.left(std::move(source.file), SkipReason::kNotReached, {});
  }
}

// A file that lacks a column has nulls in it. If they all do, its name is more likely misspelt.
void PartitionArranger::CheckColumns(std::span<const std::shared_ptr<const pq::Shape>> shapes) const {
  ForEachNamedColumn(job_.arrangement, [&](const std::string& name, std::string_view flag) {
    const auto has_it = [&](const auto& shape) {
      return shuffle::FlatColumn(*shape, name).column() != nullptr;
    };
    if (!shapes.empty() && std::ranges::none_of(shapes, has_it))
      shuffle::FlatColumn::Require(*shapes.front(), name, flag, "the files in " + place_.folder.ToString());
  });
}

void PartitionArranger::CheckFoldIsWhole(const std::map<size_t, Taken>& families,
                                         const std::string& missing) const {
  if (!missing.empty()) throw FoldRefusal(place_.folder.ToString(), missing);
  if (families.size() < 2) return;
  const std::vector<std::string> reasons =
      place_.unifier != nullptr ? place_.unifier->reasons() : std::vector<std::string>();
  throw FoldRefusal(
      place_.folder.ToString(),
      !reasons.empty() ? reasons.front()
                       : fmt::format("{} and {} differ in format, KMS key, storage class, tags, ACL or owner",
                                     families.begin()->second.sources.front().file.name,
                                     families.rbegin()->second.sources.front().file.name));
}

}  // namespace lakepack
