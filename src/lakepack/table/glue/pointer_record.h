#pragma once

#include "lakepack/base/names.h"
#include "lakepack/catalog/glue/catalog.h"
#include "lakepack/table/folder/journal/journal.h"

namespace lakepack::glue {

/// How far a pointer swap has come. docs/formats.md describes it.
struct PointerRecord {
  enum class Phase : uint8_t {
    kBuilding,  ///< No reader has been sent to the image.
    kAtImage,
    kReturned,
  };
  static constexpr auto kPhaseNames = NameEnum<Phase>("building", "at_image", "returned");
  static constexpr std::string_view kName = "_pointer.json";

  struct File {
    uint64_t size = 0;
    std::string etag;  ///< Known before any reader is sent there.
  };

  int version = 2;  ///< It decides where the image lies, so a record keeps the one that it began with.
  std::string id;
  std::string nonce;  ///< Tells a writer whether this write was its own.
  std::string table;
  Values values;
  std::string origin;  ///< As the catalog spelled it.
  Phase phase = Phase::kBuilding;
  Duration grace{};
  std::optional<Time> since;          ///< When the catalog was seen to be as the phase says.
  std::map<std::string, File> files;  ///< The image's, by name. Each is recorded before it is made.
};

Blob Encode(const PointerRecord& pointer);
/// Throws kBadInput.
PointerRecord ParsePointerRecord(const Blob& bytes);

/// With its ETag. Throws kConflict for one that cannot be used.
std::optional<std::pair<PointerRecord, std::string>> ReadPointerRecord(const Journal& journal);

}  // namespace lakepack::glue
