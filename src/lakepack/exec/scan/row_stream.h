#pragma once

#include <deque>
#include <list>

#include "lakepack/exec/scan/file_opener.h"

namespace lakepack {

/// The name of the column that holds each row's file.
inline constexpr std::string_view kPathColumn = "$path";

/// Yields the rows of some files in large batches, in order, while it works ahead within bounded memory.
///
/// The rows of a file that goes meanwhile come last, from the file that replaced it.
class RowStream {
 public:
  struct Settings {
    uint64_t read_ahead = 0;  ///< In bytes as they are stored. It is less while other runs use the memory.
    uint64_t limit = UINT64_MAX;
    bool with_path = false;
    bool only_footers = false;  ///< No column is needed.
  };

  RowStream(Run& run, TableReader& table, FileOpener& opener, const columnar::Layout& layout,
            std::vector<ScanFile> files, const Settings& settings);
  ~RowStream();

  /// Null at the end. Do not call it again after it has thrown.
  columnar::Batch Next();

 private:
  struct Opening;
  struct Part;
  struct Step;

  columnar::Batch NextPiece();
  void OpenAhead();
  void PlanAhead();
  void PlanFile(ScanFile file);
  void AddPart(Part part);
  void DecodeAhead();
  void Decode(Step& step) const;

  Run& run_;
  TableReader& table_;
  FileOpener& opener_;
  const columnar::Layout& layout_;
  const Settings settings_;
  const MemoryBudget::Allowance read_ahead_;
  uint64_t rows_left_;
  std::atomic<bool> abandoned_ = false;
  uint64_t bytes_opening_ = 0;
  uint64_t bytes_in_steps_ = 0;
  std::vector<ScanFile> gone_;
  // Files pass through these in turn.
  std::deque<ScanFile> waiting_;
  std::list<Opening> opening_;
  std::list<Part> planned_;
  std::list<Step> steps_;
};

}  // namespace lakepack
