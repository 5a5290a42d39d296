#include "lakepack/format/parquet/schema/shape.h"

#include <algorithm>

#include "lakepack/base/bytes/checksum.h"
#include "lakepack/format/parquet/schema/schema.h"

namespace lakepack::pq {
namespace {

// Where each file has keys of its own, the cache is of no use and must not grow.
constexpr size_t kMostCachedBytes = size_t{1} << 20;

bool FromParquetMr(const Footer& footer) { return footer.created_by.starts_with("parquet-mr"); }

}  // namespace

Shape::Shape(const Footer& footer)
    : schema(footer.schema),
      columns(ParseSchema(schema)),
      keys(footer),
      version(footer.version),
      int96_from_parquet_mr(FromParquetMr(footer) &&
                            std::ranges::contains(columns, PhysicalType::kInt96, &Column::type)),
      fingerprint(StableHash(schema + keys.meaning() + (int96_from_parquet_mr ? "+" : "-"))) {}

bool Shape::MergesWith(const Shape& other) const {
  return this == &other || (schema == other.schema && keys.meaning() == other.keys.meaning() &&
                            int96_from_parquet_mr == other.int96_from_parquet_mr);
}

std::shared_ptr<const Shape> ShapeCache::Of(const Footer& footer) {
  std::string key(footer.schema);
  key += footer.key_values;
  key += FromParquetMr(footer) ? '+' : '-';
  key += static_cast<char>(footer.version);
  {
    const std::scoped_lock lock(mutex_);
    if (const auto found = shapes_.find(key); found != shapes_.end()) return found->second;
  }
  auto shape = std::make_shared<const Shape>(footer);
  const std::scoped_lock lock(mutex_);
  if (bytes_ > kMostCachedBytes && shapes_.size() > 1) {
    shapes_.clear();
    bytes_ = 0;
  }
  bytes_ += key.size();
  return shapes_.try_emplace(std::move(key), std::move(shape)).first->second;
}

}  // namespace lakepack::pq
