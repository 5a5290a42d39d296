#pragma once

#include "lakepack/catalog/glue/description.h"
#include "lakepack/model/partition_filter.h"
#include "lakepack/runtime/run.h"

namespace lakepack::glue {

/// A partition of the catalog, or the whole of a table that has no keys.
struct PartitionLocation {
  Values values;
  PartitionKey key;
  std::string folder;           ///< In a snapshot.
  std::optional<Uri> data_uri;  ///< Where its files lie, if that is on S3. It is never an image.
  bool is_at_image = false;
  std::optional<Time> created;
  std::string fault;        ///< Why its files can be neither read nor changed, if they cannot.
  std::string overlap;      ///< The URI of another that is the same as its own, or lies in it or around it.
  FolderEvidence evidence;  ///< The catalog's part of it.
};

/// All of a table's. One that is projected or managed has none.
class PartitionLocations {
 public:
  PartitionLocations(const Catalog& catalog, const Description& table);
  PartitionLocations(const PartitionLocations&) = delete;
  PartitionLocations& operator=(const PartitionLocations&) = delete;

  /// By folder.
  const std::vector<PartitionLocation>& all() const { return locations_; }
  /// Null if there is none.
  const PartitionLocation* Find(const std::string& folder) const;

  /// Those whose files include the ones in this folder.
  std::vector<const PartitionLocation*> Holding(const Uri& folder) const;

 private:
  std::vector<PartitionLocation> locations_;
  std::multimap<std::string, PartitionLocation*, std::less<>>
      by_uri_;  // Spelled as a URI that ends in a slash.
};

/// Lists one place as a plain table. Thread-safe.
using RootLister = std::function<Snapshot(const Uri& listed, const PartitionFilter&)>;

/// What to do about a location that has a fault, or that another system manages.
enum class IfFaulty : uint8_t { kHoldBack, kRefuse };

/// The files of the locations that the filter takes, from as few listings as will do.
Snapshot ListLocations(Run& run, const Description& table, const PartitionLocations& locations,
                       const PartitionFilter& filter, const RootLister& list, IfFaulty if_faulty);

/// Notes where the files lie, if the snapshot has them in another `folder`.
void Relocate(const Uri& folder, const Uri& data_uri, std::vector<DataFile>& files);

}  // namespace lakepack::glue
