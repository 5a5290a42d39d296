#include "lakepack/format/parquet/scan/row_reader.h"

#include <arrow/array/util.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/size_statistics.h>
#include <parquet/statistics.h>

#include "lakepack/base/units.h"
#include "lakepack/format/arrow/plain_types.h"
#include "lakepack/format/arrow/selection.h"
#include "lakepack/format/parquet/arrow_bridge.h"
#include "lakepack/format/parquet/scan/footer_summary.h"
#include "lakepack/format/parquet/scan/legacy_calendar.h"
#include "lakepack/format/parquet/scan/sparse_file.h"
#include "lakepack/format/parquet/schema/footer.h"

namespace lakepack::pq {
namespace {

// Fetching a gap of this size costs about as much as another request would.
constexpr uint64_t kLargestGap = 512 * kKiB;

constexpr uint64_t kBytesInBatch = 16 * kMiB;
constexpr uint64_t kMostRowsInBatch = 1 << 17;
constexpr uint64_t kRowsInFirstBatch = 1024;
constexpr uint64_t kMostRowsInFile = uint64_t{1} << 48;

// What a parsed footer takes, for each of its bytes.
constexpr uint64_t kFooterExpansion = 12;

// Early releases of parquet-mr left the dictionary's header out of a chunk's size, and libparquet allows this
// for it.
constexpr uint64_t kOldWritersSlack = 100;

parquet::ArrowReaderProperties ArrowProperties() {
  parquet::ArrowReaderProperties properties;
  properties.set_pre_buffer(false);
  properties.set_coerce_int96_timestamp_unit(arrow::TimeUnit::MICRO);
  properties.set_arrow_extensions_enabled(false);
  return properties;
}

void JoinNear(std::vector<Extent>& extents) {
  std::ranges::sort(extents, {}, &Extent::offset);
  std::vector<Extent> joined;
  for (const Extent& next : extents) {
    if (joined.empty() || next.offset > joined.back().offset + joined.back().size + kLargestGap) {
      joined.push_back(next);
    } else {
      joined.back().size = std::max(joined.back().size, next.offset + next.size - joined.back().offset);
    }
  }
  extents = std::move(joined);
}

uint64_t SizeOf(const std::vector<Extent>& extents) {
  return std::ranges::fold_left(extents, uint64_t{0},
                                [](uint64_t sum, const Extent& extent) { return sum + extent.size; });
}

}  // namespace

RowReader::RowReader(Blob tail, uint64_t footer_length, uint64_t file_size)
    : tail_{file_size - tail.size(), tail.size(), std::move(tail)},
      memory_(tail_.size + (kFooterExpansion * footer_length)),
      first_rows_{0} {
  ReadWithLibparquet([&] {
    Buffer scratch;
    auto length = static_cast<uint32_t>(footer_length - kTailSize);
    metadata_ = parquet::FileMetaData::Make(
        tail_.bytes.View(tail_.size - footer_length, length, scratch).data(), &length);
    if (metadata_->is_encryption_algorithm_set()) ThrowBadInput("it is encrypted");
    Check(parquet::arrow::FromParquetSchema(metadata_->schema(), ArrowProperties(),
                                            metadata_->key_value_metadata(), &schema_));
    for (int i = 0; i < metadata_->num_row_groups(); ++i) {
      const auto rows = static_cast<uint64_t>(metadata_->RowGroup(i)->num_rows());
      if (rows > kMostRowsInFile || first_rows_.emplace_back(first_rows_.back() + rows) > kMostRowsInFile)
        ThrowBadInput("its count of rows is corrupt");
    }
  });
}

std::optional<std::string> RowReader::ValueOf(std::string_view key) const {
  const auto& keys = metadata_->key_value_metadata();
  return keys && keys->Contains(key) ? std::optional(*keys->Get(key)) : std::nullopt;
}

std::vector<Section> RowReader::Plan(const RowRequest& request, uint64_t most_bytes) const {
  for (const Comparison& comparison : request.where) columnar::CheckComparison(schema_, comparison);
  const Section empty{.leaves = LeavesOf(request)};
  std::vector<Section> sections;
  ReadWithLibparquet([&] {
    for (int i = 0; i < metadata_->num_row_groups(); ++i) {
      Section group = empty;
      AppendWithin(request.rows, {first_rows_[i], first_rows_[i + 1]}, first_rows_[i], group.rows);
      if (group.rows.empty() ||
          !std::ranges::all_of(request.where, [&](const Comparison& each) { return MayPass(i, each); }))
        continue;
      AddRowGroup(i, group);
      if (sections.empty() || SizeOf(sections.back().extents) + SizeOf(group.extents) > most_bytes)
        sections.push_back(empty);
      Section& section = sections.back();
      section.row_groups.push_back(i);
      section.rows.append_range(group.rows);
      section.row_count += group.row_count;
      section.decoded_size += group.decoded_size;
      section.extents.append_range(group.extents);
      JoinNear(section.extents);
    }
  });
  return sections;
}

RowReader::Cursor RowReader::Read(const Section& section, std::vector<Comparison> where,
                                  bool in_parallel) const {
  // From here on, rows are counted within the section.
  RowRanges wanted;
  uint64_t total = 0;
  for (const int i : section.row_groups) {
    AppendWithin(section.rows, {first_rows_[i], first_rows_[i + 1]}, total, wanted);
    total += first_rows_[i + 1] - first_rows_[i];
  }
  const uint64_t step =
      std::clamp<uint64_t>(kBytesInBatch / (1 + (section.decoded_size / total)), 1, kMostRowsInBatch);
  std::unique_ptr<parquet::arrow::FileReader> file;
  std::unique_ptr<arrow::RecordBatchReader> batches;
  if (!section.leaves.empty()) {
    std::vector<Extent> extents = section.extents;
    extents.push_back(tail_);
    parquet::ReaderProperties properties(ArrowPool());
    properties.set_page_checksum_verification(true);
    if (!std::ranges::all_of(extents, &Blob::in_memory, &Extent::bytes)) properties.enable_buffered_stream();
    parquet::ArrowReaderProperties options = ArrowProperties();
    options.set_batch_size(static_cast<int64_t>(std::min(step, kRowsInFirstBatch)));
    options.set_use_threads(in_parallel);
    ReadWithLibparquet([&] {
      parquet::arrow::FileReaderBuilder builder;
      Check(builder.Open(OpenExtents(std::move(extents)), properties, metadata_));
      file = Unwrap(builder.memory_pool(ArrowPool())->properties(options)->Build());
      batches = Unwrap(file->GetRecordBatchReader(section.row_groups, section.leaves));
    });
  }
  return [file = std::move(file), batches = std::move(batches), where = std::move(where),
          legacy = ColumnsInLegacyCalendar(section.leaves), wanted = std::move(wanted), step,
          next = uint64_t{0}] mutable -> columnar::Batch {
    if (next >= wanted.back().end) return nullptr;
    const columnar::Batch batch =
        batches ? ReadWithLibparquet([&] { return Unwrap(batches->Next()); })
                : arrow::RecordBatch::Make(arrow::schema({}),
                                           static_cast<int64_t>(std::min(step, wanted.back().end - next)),
                                           arrow::ArrayVector());
    if (!batch || batch->num_rows() == 0) ThrowBadInput("it has fewer rows than its footer says");
    // The footer may hide how far dictionaries expand, so each batch is sized by the one before.
    if (file)
      file->set_batch_size(static_cast<int64_t>(
          std::clamp<uint64_t>(kBytesInBatch * batch->num_rows() / (1 + columnar::BytesOf(batch)), 1, step)));
    RefuseOldDates(batch, legacy);
    RowRanges within;
    AppendWithin(wanted, {next, next + batch->num_rows()}, 0, within);
    next += batch->num_rows();
    return columnar::Select(batch, within, where);
  };
}

std::vector<int> RowReader::LeavesOf(const RowRequest& request) const {
  std::vector<int> leaves;
  for (int i = 0; i < metadata_->num_columns(); ++i) {
    const std::string& name = metadata_->schema()->GetColumnRoot(i)->name();
    if (std::ranges::contains(request.columns, name) ||
        std::ranges::contains(request.where, name, &Comparison::name))
      leaves.push_back(i);
  }
  return leaves;
}

std::vector<std::string> RowReader::ColumnsInLegacyCalendar(const std::vector<int>& leaves) const {
  const LegacyCalendar calendar(*metadata_);
  std::vector<std::string> names;
  for (const int leaf : leaves) {
    if (calendar.AppliesTo(*metadata_->schema()->Column(leaf)))
      names.push_back(metadata_->schema()->GetColumnRoot(leaf)->name());
  }
  return names;
}

// libparquet withholds the statistics of writers that are known to have got them wrong.
bool RowReader::MayPass(int row_group, const Comparison& comparison) const {
  const bool wants_null = comparison.op == Comparison::Operator::kIsNull;
  const std::shared_ptr<arrow::Field> field = schema_->GetFieldByName(comparison.name);
  if (!field) return wants_null;
  const int leaf = metadata_->schema()->ColumnIndex(comparison.name);
  if (leaf < 0 || field->type()->num_fields() > 0 ||
      metadata_->schema()->GetColumnRoot(leaf)->name() != comparison.name)
    return true;
  const auto group = metadata_->RowGroup(row_group);
  const std::shared_ptr<parquet::Statistics> statistics = group->ColumnChunk(leaf)->statistics();
  if (!statistics) return true;
  if (wants_null) return !statistics->HasNullCount() || statistics->null_count() > 0;
  if (statistics->HasNullCount() && statistics->null_count() == group->num_rows()) return false;
  std::shared_ptr<arrow::Scalar> least;
  std::shared_ptr<arrow::Scalar> most;
  if (!statistics->HasMinMax() || !parquet::arrow::StatisticsAsScalars(*statistics, &least, &most).ok())
    return true;
  const auto type = columnar::PlainType(least->type);
  if (type->id() != columnar::PlainType(field->type())->id()) return true;
  const auto as_array = [&](const arrow::Scalar& bound) {
    return columnar::CastTo(Unwrap(arrow::MakeArrayFromScalar(bound, 1, ArrowPool())), type);
  };
  // Bounds in that calendar would rule out rows that the condition means.
  RefuseOldDates(arrow::RecordBatch::Make(arrow::schema({field->WithType(type)}), 1, {as_array(*least)}),
                 ColumnsInLegacyCalendar({leaf}));
  return columnar::ColumnTest(comparison, *type).MayPassBetween(*as_array(*least), *as_array(*most));
}

void RowReader::AddRowGroup(int row_group, Section& section) const {
  const auto group = metadata_->RowGroup(row_group);
  const uint64_t slack =
      metadata_->writer_version().VersionLt(parquet::ApplicationVersion::PARQUET_816_FIXED_VERSION())
          ? kOldWritersSlack
          : 0;
  section.row_count = group->num_rows();
  for (const int leaf : section.leaves) {
    const auto chunk = group->ColumnChunk(leaf);
    int64_t start = chunk->data_page_offset();
    if (chunk->has_dictionary_page() && chunk->dictionary_page_offset() > 0)
      start = std::min(start, chunk->dictionary_page_offset());
    const auto offset = static_cast<uint64_t>(start);
    const auto size = static_cast<uint64_t>(chunk->total_compressed_size());
    const uint64_t file_size = tail_.offset + tail_.size;
    if (offset > file_size || size > file_size - offset)
      ThrowBadInput("its footer points at data that is not in the file");
    if (offset < tail_.offset && size > 0)
      section.extents.push_back({offset, std::min(size + slack, tail_.offset - offset)});
    // A dictionary's values take far more once they are written out, which only newer writers record.
    const auto sizes = chunk->type() == parquet::Type::BYTE_ARRAY ? chunk->size_statistics() : nullptr;
    const int64_t written_out = sizes ? sizes->unencoded_byte_array_data_bytes.value_or(0) : 0;
    section.decoded_size += std::clamp<int64_t>(
        std::max({chunk->total_uncompressed_size(), written_out, chunk->num_values()}), 0, kMostRowsInFile);
  }
}

std::shared_ptr<const RowReader> OpenWhole(const Blob& file) {
  Buffer scratch;
  const uint64_t length =
      TailLength(file.View(file.size() - kTailSize, kTailSize, scratch), {.footer_bytes = UINT32_MAX});
  return std::make_shared<RowReader>(file, length, file.size());
}

RowReader::Cursor ReadAllRows(const Blob& file) {
  const std::shared_ptr<const RowReader> reader = OpenWhole(file);
  const std::vector<Section> sections =
      reader->Plan({.columns = reader->schema()->field_names(), .rows = {{}}}, UINT64_MAX);
  if (sections.empty()) return [] { return columnar::Batch(); };
  return reader->Read(sections.front(), {}, false);
}

}  // namespace lakepack::pq
