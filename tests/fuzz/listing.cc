// Saved listings and access logs, and the audit of whatever keys they hold.

#include "lakepack/audit/findings/table_audit.h"
#include "lakepack/audit/sources/statistics_collector.h"
#include "lakepack/format/listing/access_log.h"
#include "lakepack/format/listing/saved_listing.h"
#include "tests/fuzz/fuzz.h"

using namespace lakepack;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view text = fuzz::AsText(data, size);
  AccessRecord::Parse(text);
  const Uri root{Scheme::kS3, "lake"};
  StatisticsCollector collector(root, 1, UINT64_MAX);
  fuzz::Accepts(ErrorKind::kBadInput, [&] {
    ReadSavedListing(Blob(text), [&](const ListedKey& listed) {
      collector.Add(listed.key, listed.size, listed.modified, ObjectKind::kRegular);
    });
  });
  const AuditPolicy policy{.alarm_files = 0};
  for (TableStatistics& statistics : std::move(collector).Finish().tables) {
    const Measures measures = AuditTable(std::move(statistics), {}, {}, {policy}).measures;
    fuzz::Require(measures.files_after <= measures.files);
  }
  return 0;
}
