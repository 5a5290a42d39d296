#pragma once

#include <mutex>
#include <set>
#include <variant>

#include "lakepack/exec/file_settings.h"
#include "lakepack/exec/input.h"
#include "lakepack/format/parquet/merge/file_writer.h"
#include "lakepack/format/parquet/read/input_file.h"
#include "lakepack/format/rows/read_back.h"
#include "lakepack/format/text/join.h"
#include "lakepack/table/change.h"

namespace lakepack {

struct MergedParquet {
  std::shared_ptr<const pq::Shape> shape;
  pq::Digest expected;  ///< The sources' digests, one after another.
  std::vector<pq::OutputFile> files;
  std::string codec;
};

/// Files whose rows have been sorted, folded or divided.
struct MovedParquet {
  std::shared_ptr<const pq::Shape> shape;
  shuffle::RowSum expected;  ///< That of the rows that went in, less those that a fold dropped.
  Order key;                 ///< Of a fold, with its witness.
  std::shared_ptr<shuffle::FoldWitness> witness;
  std::vector<pq::OutputFile> files;
  std::string codec;
};

struct JoinedText {
  txt::Dialect dialect;
  txt::Digest expected;
  Blob bytes;
};

/// Outputs that have yet to prove that they hold their sources' rows.
struct Candidate {
  std::vector<SourceFile> sources;
  std::variant<MergedParquet, MovedParquet, JoinedText> product;
  Attributes attributes;
  std::string named_like;  ///< As in NewFile.
  bool changes_format =
      false;  ///< Or its compression, so that the sources' content headers are untrue of it.
  txt::Remarks remarks;
  std::optional<Archive> archive;
  Order order;  ///< That its rows must be in.
  shuffle::FoldCounts folded;

  std::vector<Blob> files() const;
};

/// The gate before every change. Its refusals throw kFailed. Thread-safe.
///
/// A fault in reading an input would agree with itself in the output, so inputs are sampled, and read again
/// by other means. The first of each variety always is.
class Verifier {
 public:
  Verifier(VerifyLevel level, const pq::Workspace& workspace) : level_(level), workspace_(workspace) {}

  bool compares_values() const { return level_ != VerifyLevel::kRows; }

  /// Checks that libparquet finds in it what lakepack's decoder did. Throws kBadInput if libparquet cannot
  /// read it.
  void CheckInput(const pq::InputFile& input, const std::string& uri);

  /// For an input that has taken on a wider schema.
  void CheckWidened(const std::shared_ptr<const pq::InputFile>& input, const std::string& spool_dir,
                    const std::string& uri);

  /// `find_difference` compares so many of its first rows.
  void CheckConverted(const txt::Dialect& dialect, const std::string& uri,
                      const std::function<std::string(uint64_t rows)>& find_difference);

  /// For an input whose rows are about to move: libparquet must find the same rows in it.
  void CheckMoved(const Input& input, const std::string& uri);

  Change ApproveMerge(Candidate candidate, const std::string& partition_uri) const;

  /// One change that has the rows of `batch`, and those of any sources.
  Change ApproveWrite(std::vector<Candidate> candidates, Batch batch, const std::string& partition_uri) const;

  /// Byte-for-byte copies, one for each source.
  static Change ApproveCopies(std::vector<SourceFile> sources, std::vector<NewFile> copies);

  /// Puts `originals`, cut from `archive`, in place of the outputs that swap `swap_id` made of them, which
  /// may have `reordered` their rows.
  static Change ApproveRestore(const std::string& swap_id, std::vector<SourceFile> outputs,
                               const Attributes& attributes, const std::vector<SourceFile>& originals,
                               const Blob& archive, bool reordered);

 private:
  void Sample(uint64_t variety, const std::string& uri, const std::function<std::string()>& find_difference);
  // Each throws kBadInput with the fault.
  std::vector<NewFile> Prove(const MergedParquet& product, const Order& order) const;
  std::vector<NewFile> Prove(const MovedParquet& product, const Order& order) const;
  static std::vector<NewFile> Prove(const JoinedText& product, const Order& order);
  Change Approve(std::span<Candidate> candidates, uint64_t new_rows, const std::string& partition_uri) const;

  const VerifyLevel level_;
  const pq::Workspace& workspace_;
  std::mutex mutex_;
  std::set<uint64_t> varieties_checked_;
  uint64_t inputs_seen_ = 0;
};

}  // namespace lakepack
