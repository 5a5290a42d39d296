#pragma once

#include "lakepack/table/glue/image.h"

namespace lakepack::glue {

/// Hides a partition's swaps from the readers that follow the catalog, by sending them to an image meanwhile.
/// The caller holds the partition's lease. docs/table-kinds.md has the argument.
///
///  1. The pointer goes to an image only once that has every row, and kAtImage is recorded.
///  2. The origin is changed only after the pointer has been at the image for the whole grace.
///  3. An image is deleted only after kReturned is recorded, and no reader has been sent there for as long.
class PointerSwap {
 public:
  enum class Stage : uint8_t {
    kNone,      ///< One may begin.
    kWaiting,   ///< For the readers that know the other place.
    kSwapping,  ///< No reader is at the origin.
    kEnded,
  };

  PointerSwap(Run& run, CatalogName table, Values values, Uri origin, Journal journal);
  ~PointerSwap();

  /// Compares the record with the catalog, and takes the steps that are due and need no merging. Throws
  /// kConflict.
  Stage Advance();

  /// For kNone: adds a change's outputs to the image, and returns their URIs.
  std::vector<std::string> AddToImage(const Change& change, Duration grace);
  /// Completes the image with the other `files` of the origin, and sends readers there. Throws kFailed, with
  /// the image removed, if the origin has other files by then.
  void PointAtImage(const std::vector<DataFile>& files);
  /// For kSwapping, once no swap is open.
  void PointBack();
  /// Sends readers back if they are at an image, or else forgets the swap and leaves the image's files.
  void Abandon();

  bool is_open() const { return record_.has_value(); }
  bool is_at_image() const { return !pointer_.origin.empty(); }
  /// What has been done, and what is to come.
  std::string Note() const;

 private:
  Image image() const { return {run_, journal_, record_.value()}; }
  std::string key() const { return journal_.Folder(Area::kPointers).append(PointerRecord::kName); }
  void Save(PointerRecord::Phase phase, std::optional<Time> since);
  void Forget();
  void CopyToImage(const std::vector<DataFile>& files);
  void Move(const std::string& to, const std::string& origin);
  void RemoveImage();
  void CheckImageUntouched() const;
  [[noreturn]] void Conflict(const std::string& cause, std::string_view remedy) const;

  Run& run_;
  const Catalog catalog_;
  const CatalogName table_;
  const Values values_;
  const Uri origin_;
  const Journal journal_;
  Storage pointer_;  // With no location if the partition has been dropped.
  std::optional<PointerRecord> record_;
  std::string etag_;
  bool is_building_ = false;
  std::set<std::string> merged_;  // The origin's files whose rows the image has.
};

/// When the grace of a record's phase is over. Until its move is confirmed, that is never.
Time DueAt(const PointerRecord& record);

/// As PointerSwap::Note.
std::string NoteOf(const PointerRecord& record);

}  // namespace lakepack::glue
