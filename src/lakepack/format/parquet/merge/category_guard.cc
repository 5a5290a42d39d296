#include "lakepack/format/parquet/merge/category_guard.h"

namespace lakepack::pq {

CategoryGuard::CategoryGuard(const PhysicalSchema& schema) {
  for (const Categorical& each : schema.keys.categoricals()) {
    if (each.column < schema.columns.size())
      watched_.push_back({each, Dictionary(schema.columns[each.column].width)});
  }
}

bool CategoryGuard::Admit(const InputFile& file, const InputFile::RowGroup& group,
                          const Workspace& workspace) {
  bool fits = true;
  std::vector<uint32_t> indices;
  for (Watched& watched : watched_) {
    const Categorical& categorical = watched.categorical;
    bool dictionary_seen = false;
    file.ForEachPage(
        group.chunks[categorical.column], categorical.column, workspace,
        [&](const Page& page, const auto& /*dictionary*/) {
          if (page.value_count == 0 || (page.uses_dictionary && std::exchange(dictionary_seen, true))) return;
          if (categorical.ordered && page.uses_dictionary) {
            if (watched.order.empty()) watched.order = page.values.plain();
            fits &= watched.order == page.values.plain();
          }
          if (!categorical.capacity || watched.seen.values().count > *categorical.capacity) return;
          indices.resize(page.values.count);
          watched.seen.Insert(page.values, indices.data());
        });
    fits &= watched.seen.values().count <= categorical.capacity.value_or(UINT32_MAX);
  }
  return fits;
}

void CategoryGuard::Reset() {
  for (Watched& watched : watched_) watched = {watched.categorical, Dictionary(watched.seen.values().width)};
}

}  // namespace lakepack::pq
