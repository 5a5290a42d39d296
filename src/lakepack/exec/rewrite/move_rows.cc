#include "lakepack/exec/rewrite/move_rows.h"

#include <fmt/format.h>

#include "lakepack/base/error.h"
#include "lakepack/model/hive/file_name.h"
#include "lakepack/model/hive/layout.h"
#include "lakepack/plan/selection.h"

namespace lakepack {
namespace {

// The sources of one of the shuffler's families.
struct Family {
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

void CheckFoldIsWhole(const Uri& folder, const std::map<size_t, Family>& families, const std::string& missing,
                      const pq::Unifier* unifier) {
  if (!missing.empty()) throw FoldRefusal(folder.ToString(), missing);
  if (families.size() < 2) return;
  const std::vector<std::string> reasons =
      unifier != nullptr ? unifier->reasons() : std::vector<std::string>();
  throw FoldRefusal(
      folder.ToString(),
      !reasons.empty() ? reasons.front()
                       : fmt::format("{} and {} differ in format, KMS key, storage class, tags, ACL or owner",
                                     families.begin()->second.sources.front().file.name,
                                     families.rbegin()->second.sources.front().file.name));
}

}  // namespace

void MoveRows(RewriteJob& job, const RewriteTask& task, const InputSource& source, const pq::Unifier* unifier,
              std::deque<DataFile> files, bool columns_are_checked, RewriteSink& sink) {
  const DecodeContext context{source.folder, source.spool_dir, unifier};
  Shuffler shuffler(task.arrangement, task.settings.output.merge, source.memory, job.workspace,
                    task.new_rows != nullptr ? task.new_rows->upsert : nullptr);
  std::vector<size_t> family_of(files.size());
  const auto decode = [&](uint64_t keep_bytes, Input& input) {
    job.decoder.DecodeToMove(context, keep_bytes, input, [&] {
      Shuffler::Source rows{*input.parquet, context.UriOf(input), input.number, input.attributes};
      std::optional<shuffle::Partitioner::Router> router;
      if (task.partitioner != nullptr)
        rows.router = &router.emplace(
            task.partitioner->For(rows.file.shape(), ValuesOf(ParentFolder(input.file.name))));
      family_of[input.number] = shuffler.Add(rows);
    });
  };
  std::map<size_t, Family> families;
  std::string missing;
  std::deque<DataFile> unread = ForEachInput(source, std::move(files), decode, [&](Input& input) {
    source.run.observer().OnProgress({1, input.file.size});
    sink.OnRead(input);
    if (const std::optional<SkipReason> reason = input.skip) {
      if (missing.empty() && reason != SkipReason::kEmpty)
        missing = WhyLeft(context.UriOf(input), *reason, input.cause);
      sink.OnLeft(std::move(input.file), *reason, input.cause);
    } else if (task.partitioner == nullptr) {
      families[family_of[input.number]].Add(input, task.settings);
    }
  });
  for (DataFile& file : unread) sink.OnLeft(std::move(file), SkipReason::kNotReached, {});

  // Rows that are in the sorter cannot be taken out again, so a run that stops reading gives them all up.
  if (unread.empty() && !source.run.stop().ends_reading()) {
    if (task.new_rows != nullptr) task.new_rows->add(shuffler);
    if (task.arrangement.folds()) CheckFoldIsWhole(source.folder, families, missing, unifier);
    std::vector<std::shared_ptr<const pq::Shape>> shapes;
    for (const size_t family : families | std::views::keys) shapes.push_back(shuffler.shape_of(family));
    if (!columns_are_checked) CheckNamedColumns(task, shapes);
    const auto deliver = [&](uint32_t folder, std::map<size_t, Candidate> outputs) {
      for (auto& [family, candidate] : outputs) {
        if (auto node = families.extract(family)) node.mapped().HandTo(candidate, task.settings);
      }
      sink.OnOutputs(folder, {std::from_range, outputs | std::views::values | std::views::as_rvalue});
    };
    shuffler.Finish(deliver, [&] {
      if (source.lease != nullptr) source.lease->KeepAlive();
      return !source.run.stop().ends_work();
    });
  }
  for (Family& family : families | std::views::values) {
    for (SourceFile& each : family.sources) sink.OnLeft(std::move(each.file), SkipReason::kNotReached, {});
  }
}

void CheckNamedColumns(const RewriteTask& task, std::span<const std::shared_ptr<const pq::Shape>> shapes) {
  ForEachNamedColumn(task.arrangement, [&](const std::string& name, std::string_view flag) {
    const auto has_it = [&](const auto& shape) {
      return shuffle::FlatColumn(*shape, name).column() != nullptr;
    };
    if (!shapes.empty() && std::ranges::none_of(shapes, has_it))
      shuffle::FlatColumn::Require(*shapes.front(), name, flag,
                                   "the files in " + task.source.folder.ToString());
  });
}

}  // namespace lakepack
