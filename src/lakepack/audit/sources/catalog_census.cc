#include "lakepack/audit/sources/catalog_census.h"

#include <fmt/format.h>

#include "lakepack/base/units.h"
#include "lakepack/model/hive/file_name.h"
#include "lakepack/model/hive/layout.h"
#include "lakepack/model/hive/markers.h"
#include "lakepack/store/listing/parallel_listing.h"
#include "lakepack/store/transfer.h"
#include "lakepack/table/folder/journal/state_directory.h"
#include "lakepack/table/folder/swap/journalled_transaction.h"

namespace lakepack::glue {
namespace {

// Sorts listed objects into the catalog's partitions. Not thread-safe.
class Reconciler {
 public:
  Reconciler(const Description& table, const Sites& sites, CensusTaker taker)
      : table_(table), sites_(sites), taker_(std::move(taker)) {}

  CensusTaker& taker() { return taker_; }

  void AddUnderRoot(const ObjectInfo& object) {
    const std::string folder(object.key.ends_with('/') ? object.key : ParentFolder(object.key));
    if (folder != folder_) holders_ = sites_.Holding(table_.root.At(folder));
    folder_ = folder;
    std::erase_if(holders_, [&](const Site* site) { return !IsUnderRoot(*site); });
    for (const Site* site : holders_) Add(*site, object);
    if (!holders_.empty()) return;
    if (object.key.ends_with('/') || IsHidden(object.key.substr(table_.root.prefix.size())) ||
        !ReadFileName(BaseName(object.key)) || !table_.declared.has_keys || ManagedByFile(object.key))
      return taker_.Add(object.key, object.size, object.modified, object.kind);
    const std::string partition(
        PartitionRoot(folder).size() < table_.root.prefix.size() ? folder : PartitionRoot(folder));
    unregistered_.try_emplace(partition, Clutter{.folders = 1, .example = partition}).first->second +=
        {.files = 1, .bytes = object.size};
  }

  void Add(const Site& site, const ObjectInfo& object) {
    const Uri& home = site.home.value();
    const std::string path = object.key.substr(home.prefix.size());
    if (!IsMarker(path)) occupied_.insert(&site);
    const bool is_moved = home != table_.root.At(site.folder);
    taker_.Add(site.folder + path, object.size, object.modified, object.kind,
               is_moved ? home.Spell(object.key) : "");
  }

  bool IsUnderRoot(const Site& site) const { return site.home && table_.root.Contains(*site.home); }
  void NoteUnknown(const Site& site) { occupied_.insert(&site); }

  Census Finish() && {
    Census census = std::move(taker_).Finish();
    TableCensus& table = census.tables.front();
    if (table.managed) return census;
    FolderEvidence evidence;
    table_.AddEvidence(table_.entry.storage, evidence);
    if (table.refusal.empty()) table.refusal = table_.FaultOf(table_.entry.storage);
    if (table.refusal.empty() && !table_.is_parquet()) table.refusal = evidence.documents;
    for (const auto& [folder, clutter] : unregistered_) table.unregistered += clutter;
    for (const Site& site : sites_.all()) {
      if (!occupied_.contains(&site) && !site.values.empty())
        table.empty += {.folders = 1, .example = site.folder};
    }
    return census;
  }

 private:
  const Description& table_;
  const Sites& sites_;
  CensusTaker taker_;
  std::optional<std::string> folder_;
  std::vector<const Site*> holders_;  // Of that.
  std::set<const Site*> occupied_;
  std::map<std::string, Clutter> unregistered_;
};

}  // namespace

Census TakeCensus(Run& run, const Description& table, const std::function<CensusTaker()>& new_taker,
                  const std::function<void(uint64_t)>& on_listed, std::vector<std::string>& warnings) {
  const Sites sites(Catalog(run), table);
  std::optional<Reconciler> reconciler;
  const auto start = [&] { reconciler.emplace(table, sites, new_taker()); };
  const auto add = [&](std::span<ObjectInfo> objects) {
    for (const ObjectInfo& object : objects) {
      reconciler->AddUnderRoot(object);
      on_listed(object.size);
    }
  };
  start();
  ThreadPool& requests = run.requests();
  ListInParallel(run.StoreOf(table.root), requests, {.prefix = table.root.prefix}, {add, start});

  std::mutex mutex;
  std::vector<std::string> failures;
  requests.ParallelFor(sites.all().size(), [&](size_t i) {
    const Site& site = sites.all()[i];
    if (reconciler->IsUnderRoot(site)) return;
    try {
      if (!site.home) throw Error(ErrorKind::kFailed, site.fault);
      ListPages(run.StoreOf(*site.home), {.prefix = site.home->prefix}, [&](const ListPage& page) {
        const std::scoped_lock lock(mutex);
        for (const ObjectInfo& object : page.objects) reconciler->Add(site, object);
        return true;
      });
    } catch (const Error& error) {
      const std::scoped_lock lock(mutex);
      reconciler->NoteUnknown(site);
      failures.emplace_back(error.what());
    }
  });
  if (!failures.empty()) {
    warnings.push_back(fmt::format("Could not list {} of {}: {}", Counted(failures.size(), "partition"),
                                   table.name(), std::ranges::min(failures)));
  }
  for (const auto& [folder, names] :
       StateDirectory(run, run.settings().state, table.root, {}).ListIfAllowed(Area::kJournal)) {
    if (!SwapIdsIn(names).empty()) reconciler->taker().NoteOpenSwap(folder);
  }
  return std::move(*reconciler).Finish();
}

}  // namespace lakepack::glue
