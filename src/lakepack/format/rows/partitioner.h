#pragma once

#include <deque>
#include <map>
#include <mutex>

#include "lakepack/format/rows/flat_column.h"
#include "lakepack/format/rows/reshape.h"
#include "lakepack/model/partition_spec.h"

namespace lakepack::rows {

/// What the path of a file says, by lower-case key. Nothing stands for null.
using PathValues = std::map<std::string, std::optional<std::string>>;

/// A key of the old folders that the new ones lack, and so becomes a column.
struct DroppedKey {
  std::string key;  ///< In lower case.
  pq::AddedColumn column;
};

/// Sends rows to the folders of a table, and gives them the columns that they have there. Thread-safe.
///
/// A column that becomes a key under its own name leaves the files, as Hive has it. Where a key and a column,
/// or an old key and a new one, share a name, only one of them can be read back, so they must agree.
class Partitioner {
 public:
  /// The rows of one file. Not thread-safe.
  class Router {
   public:
    /// Of the rows that Route gives.
    const std::shared_ptr<const pq::PhysicalSchema>& schema() const { return schema_; }

    /// The result lives as long as `block`, or until the next call. Throws kBadInput for a row that no folder
    /// can take unchanged.
    const pq::RowBlock& Route(const pq::RowBlock& block);
    /// For each of those rows, the number of its folder.
    const std::vector<uint32_t>& folders() const { return folders_; }

   private:
    friend class Partitioner;

    // A value for each row: a column's, or a constant.
    struct Source {
      std::optional<FlatColumn> column;
      std::optional<std::string> constant;
      Transform transform = Transform::kIdentity;

      void AppendIdentity(size_t row, std::string& out) const;
      std::optional<std::string> TextAt(size_t row) const;
    };
    struct Agreement {
      std::string name;
      size_t first;
      size_t second;
    };
    struct Constant {
      std::optional<std::string> bytes;
      std::vector<uint8_t> definitions;
      std::vector<std::string_view> values;
    };

    Router(Partitioner& partitioner, std::shared_ptr<const pq::PhysicalSchema> input, const PathValues& path);
    size_t AddColumn(const std::string& name, Transform transform);
    size_t AddConstant(const std::optional<std::string>& value, Transform transform);
    uint32_t FolderOf(size_t row) const;

    Partitioner& partitioner_;
    std::shared_ptr<const pq::PhysicalSchema> input_;
    std::shared_ptr<const pq::PhysicalSchema> schema_;
    std::vector<Source> sources_;  // First, one for each term.
    std::vector<Agreement> agreements_;
    std::vector<Agreement> agreements_above_;  // A column, and then its key.
    std::vector<size_t> kept_columns_;
    std::vector<Constant> constants_;
    std::unordered_map<std::string, uint32_t> known_;
    std::vector<uint32_t> folders_;
    pq::RowBlock block_;
  };

  /// `above` has the keys of the folders that hold all of the new ones. Readers take those for a column of
  /// the same name, so it may hold no other value.
  Partitioner(PartitionSpec spec, std::vector<DroppedKey> dropped, PathValues above = {})
      : spec_(std::move(spec)), dropped_(std::move(dropped)), above_(std::move(above)) {}

  /// For records, whose schema may have a key that they leave to be worked out.
  void TakeNullForAbsent() { takes_null_for_absent_ = true; }

  const PartitionSpec& spec() const { return spec_; }

  /// A column that the physical schema lacks is null. Throws kFailed for one that cannot name a folder, and
  /// kBadInput for a key that holds no time where it must.
  Router For(std::shared_ptr<const pq::PhysicalSchema> schema, const PathValues& path = {}) {
    return {*this, std::move(schema), path};
  }

  /// Under the table. It ends in a slash, or is empty.
  std::string folder(uint32_t number);

 private:
  uint32_t NumberOf(std::string folder);
  std::shared_ptr<const pq::PhysicalSchema> PhysicalSchemaFor(
      const std::shared_ptr<const pq::PhysicalSchema>& input, const std::vector<std::string>& dropped,
      const std::vector<pq::AddedColumn>& added);

  const PartitionSpec spec_;
  const std::vector<DroppedKey> dropped_;
  const PathValues above_;
  bool takes_null_for_absent_ = false;
  std::mutex mutex_;
  std::map<std::string, uint32_t> numbers_;
  std::vector<const std::string*> folders_;
  std::map<std::shared_ptr<const pq::PhysicalSchema>, std::shared_ptr<const pq::PhysicalSchema>> schemas_;
};

}  // namespace lakepack::rows
