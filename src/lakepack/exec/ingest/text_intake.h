#pragma once

#include "lakepack/base/text.h"
#include "lakepack/exec/text_input.h"
#include "lakepack/exec/verify/verifier.h"
#include "lakepack/format/text/converter.h"
#include "lakepack/format/text/inference.h"

namespace lakepack {

/// Converts the chunks of a stream of JSON or CSV, and tells its good records from its bad. Unless a schema
/// is given, it is inferred, and grows as fields appear.
class TextIntake {
 public:
  struct Sinks {
    /// Takes some good rows. If it throws kBadInput, they are tried again in halves.
    std::function<void(const pq::InputFile&)> rows;
    /// It may throw, to stop.
    std::function<void(std::string_view record, uint64_t line, const std::string& cause)> bad;
  };

  /// `earlier` has the columns that the table has already.
  TextIntake(const TextReading& text, Schema earlier, Verifier& verifier, const pq::Workspace& workspace)
      : text_(text),
        schema_(text.options.schema.value_or(std::move(earlier))),
        verifier_(verifier),
        workspace_(workspace) {}

  /// Makes a record bad if it does not so much as mention this field.
  void RequireField(const std::string& name) { required_.push_back(Lowercase(name)); }

  /// Lets a chunk that is still to be taken count towards the schema.
  void Learn(const std::string& name, const txt::Dialect& dialect, const txt::Chunk& chunk);

  /// Call it once for each input.
  void NoteHead(const txt::Dialect& dialect) { counters_.lines_left_out += dialect.title_lines(); }

  /// The sinks hear of its records in order, and all its rows have one physical schema.
  void Take(const std::string& name, const txt::Dialect& dialect, const txt::Chunk& chunk,
            const Sinks& sinks);

  const txt::ParseCounters& counters() const { return counters_; }

 private:
  using Records = std::span<const std::string_view>;

  std::unique_ptr<txt::Reader> ReaderOf(txt::Dialect dialect, Records records) const;
  void Conclude();
  void CheckRequired(const txt::Dialect& dialect, Records records) const;
  void Convert(const std::string& name, const txt::Dialect& dialect, Records records, const Sinks& sinks);

  const TextReading& text_;
  Schema schema_;
  std::vector<std::string> required_;
  Verifier& verifier_;
  const pq::Workspace& workspace_;
  std::optional<txt::Inference> learnt_;
  uint64_t chunks_learnt_ = 0;
  std::optional<txt::Converter> converter_;
  txt::ParseCounters counters_;
};

}  // namespace lakepack
