// What users type, and what their keys are called.

#include "lakepack/base/text.h"

#include "lakepack/audit/measures/grain.h"
#include "lakepack/base/units.h"
#include "lakepack/format/text/values/ddl.h"
#include "lakepack/model/hive/file_name.h"
#include "lakepack/model/hive/layout.h"
#include "lakepack/model/hive/markers.h"
#include "lakepack/model/hive/output_name.h"
#include "lakepack/store/listing/key_ranges.h"
#include "tests/fuzz/fuzz.h"

using namespace lakepack;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view text = fuzz::AsText(data, size);
  const PartitionValues values = ValuesOf(text);
  fuzz::Accepts(ErrorKind::kUsage, [&] { PartitionFilter{ParsePredicate(text)}.Selects(text, values); });
  fuzz::Accepts(ErrorKind::kUsage, [&] { FormatSize(ParseSize(text)); });
  fuzz::Accepts(ErrorKind::kUsage, [&] { FormatDuration(ParseDuration(text)); });
  fuzz::Accepts(ErrorKind::kUsage, [&] { Shard::Parse(text); });
  fuzz::Accepts(ErrorKind::kUsage, [&] { Uri::Parse("s3://" + std::string(text)); });
  if (Schema schema; fuzz::Accepts(ErrorKind::kUsage, [&] { schema = txt::ParseColumns(text); }))
    fuzz::Require(txt::ColumnList(txt::ParseColumns(txt::ColumnList(schema))) == txt::ColumnList(schema));
  fuzz::Require(IsPlainText(Printable(text)));
  fuzz::Require(text.starts_with(TableRoot(text)) && text.starts_with(StagingFolder(text)));
  for (const auto& table : {ManagedByFolder(text), ManagedByFile(text)})
    fuzz::Require(!table || text.starts_with(table->folder));
  fuzz::Require(text.starts_with(PartitionRoot(text)) && IsPlainText(ShellWord(text)));
  ReadFileName(text);
  IsDated(text);
  const KeyScale scale(text.substr(0, size / 2), std::string(text.substr(size / 2)), 0);
  scale.PagesUntil(scale.KeyAfter(static_cast<double>(size)));
  fuzz::Require(OutputName(text, "0", "zstd") > text && RestoredName(text, "0", 0, text) > text);
  return 0;
}
