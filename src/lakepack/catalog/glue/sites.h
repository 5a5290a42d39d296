#pragma once

#include "lakepack/catalog/glue/description.h"
#include "lakepack/model/partition_filter.h"
#include "lakepack/runtime/run.h"

namespace lakepack::glue {

/// A partition of the catalog, or the whole of a table that has no keys.
struct Site {
  Values values;
  PartitionKey key;
  std::string folder;       ///< In a snapshot.
  std::optional<Uri> home;  ///< Where its files lie, if that is on S3. It is never an image.
  bool is_at_image = false;
  std::optional<Time> created;
  std::string fault;        ///< Why its files can be neither read nor changed, if they cannot.
  std::string overlap;      ///< The home of another that is the same as its own, or lies in it or around it.
  FolderEvidence evidence;  ///< The catalog's part of it.
};

/// All of a table's. One that is projected or managed has none.
class Sites {
 public:
  Sites(const Catalog& catalog, const Description& table);
  Sites(const Sites&) = delete;
  Sites& operator=(const Sites&) = delete;

  /// By folder.
  const std::vector<Site>& all() const { return sites_; }
  /// Null if there is none.
  const Site* Find(const std::string& folder) const;

  /// Those whose files include the ones in this folder.
  std::vector<const Site*> Holding(const Uri& folder) const;

 private:
  std::vector<Site> sites_;
  std::multimap<std::string, Site*, std::less<>> by_home_;  // Spelled as a URI that ends in a slash.
};

/// Lists one place as a plain table. Thread-safe.
using PlaceLister = std::function<Snapshot(const Uri& place, const PartitionFilter&)>;

/// What to do about a site that has a fault, or that another system manages.
enum class IfFaulty : uint8_t { kHoldBack, kRefuse };

/// The files of the sites that the filter takes, from as few listings as will do.
Snapshot ListSites(Run& run, const Description& table, const Sites& sites, const PartitionFilter& filter,
                   const PlaceLister& list, IfFaulty if_faulty);

/// Notes where the files lie, if the snapshot has them in another `folder`.
void Relocate(const Uri& folder, const Uri& home, std::vector<DataFile>& files);

}  // namespace lakepack::glue
