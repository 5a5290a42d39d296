#include "lakepack/catalog/glue/sites.h"

#include <fmt/format.h>

#include "lakepack/model/hive/layout.h"

namespace lakepack::glue {
namespace {

// A listing of its own costs a site some requests for its ancestors and its journal too.
constexpr size_t kMostSitesListedApart = 8;
constexpr size_t kPlacesAtOnce = 16;

Site SiteOf(const Description& table, PartitionEntry entry) {
  Site site{.key = table.KeyOf(entry.values),
            .folder = table.FolderOf(entry.values),
            .home = entry.values.empty() ? table.root : ParseLocation(entry.storage.home()),
            .is_at_image = !entry.storage.origin.empty(),
            .created = entry.created,
            .fault = table.FaultOf(entry.storage)};
  if (!site.home) site.fault = fmt::format("its location, '{}', is not on S3", entry.storage.home());
  if (site.home && (FindStateFolder(site.home->prefix) != std::string::npos ||
                    BaseName(ParentFolder(site.home->prefix)) == BaseName(kImagesFolder))) {
    site.fault = fmt::format("its location, {}, lies in lakepack's own state", entry.storage.home());
    site.home.reset();
  }
  table.AddEvidence(entry.storage, site.evidence);
  site.values = std::move(entry.values);
  return site;
}

// Whether a listing of the table's root shows it as a listing of its own would.
bool ShowsUnderRoot(const Uri& root, const Uri& home) {
  return root.Contains(home) && !IsHidden(home.prefix.substr(root.prefix.size())) &&
         (home == root || PartitionRoot(home.prefix) == home.prefix);
}

struct Place {
  Uri uri;
  std::set<const Site*> sites;
  Snapshot found;
};

std::vector<Place> PlacesFor(const Uri& root, const std::vector<const Site*>& selected, bool wants_root) {
  std::map<std::string, Place> places;
  if (wants_root) places[root.ToString()].uri = root;
  for (const Site* site : selected) {
    const Uri home = site->home.value_or(root);
    const Uri& uri = wants_root && ShowsUnderRoot(root, home) ? root : home;
    places[uri.ToString()].uri = uri;
    places[uri.ToString()].sites.insert(site);
  }
  return {std::from_range, places | std::views::values | std::views::as_rvalue};
}

void AddPartition(const Site& site, const Uri& found_at, Partition partition, Snapshot& snapshot) {
  partition.folder = site.folder + found_at.prefix.substr(site.home.value_or(found_at).prefix.size());
  if (const Uri folder = snapshot.root.At(partition.folder); folder != found_at) {
    partition.location = found_at;
    Relocate(folder, found_at, partition.files);
  }
  partition.key = site.key;
  partition.evidence.is_named = partition.evidence.in_catalog = true;
  partition.evidence.documents = site.evidence.documents;
  if (!site.overlap.empty())
    partition.busy = "its location overlaps that of another partition, " + site.overlap;
  snapshot.partitions.push_back(std::move(partition));
}

void AddFault(const Site& site, const std::string& fault, IfFaulty if_faulty, Snapshot& snapshot) {
  const Partition partition{.folder = site.folder, .busy = fault, .location = site.home};
  if (if_faulty == IfFaulty::kRefuse) {
    throw Error(ErrorKind::kFailed, fmt::format("cannot read {}: {}; leave it out with --where",
                                                snapshot.UriOf(partition), fault));
  }
  snapshot.partitions.push_back(partition);
}

void AddPlace(Place& place, const Sites& sites, IfFaulty if_faulty, Snapshot& snapshot) {
  Snapshot& found = place.found;
  snapshot.hidden_files += found.hidden_files;
  snapshot.data_folders += found.data_folders;
  for (std::string& warning : found.warnings) {
    if (!std::ranges::contains(snapshot.warnings, warning)) snapshot.warnings.push_back(std::move(warning));
  }
  if (snapshot.newest_outputs.empty()) snapshot.newest_outputs = std::move(found.newest_outputs);
  for (const ManagedTable& managed : found.managed) {
    const Uri owned = place.uri.At(managed.folder);
    if (owned.Contains(snapshot.root)) {
      snapshot.managed = {managed};
      return;
    }
    for (const Site* site : place.sites) {
      // A reader's listing stops short at any managed table.
      if (if_faulty == IfFaulty::kRefuse ||
          (site->home && (owned.Contains(*site->home) || site->home->Contains(owned))))
        AddFault(*site, fmt::format("because of {}, {}", place.uri.Spell(managed.marker), managed.advice),
                 if_faulty, snapshot);
    }
  }
  for (Partition& partition : found.partitions) {
    const Uri folder = place.uri.At(partition.folder);
    std::vector<const Site*> holders = sites.Holding(folder);
    std::erase_if(holders, [&](const Site* site) { return !place.sites.contains(site); });
    if (holders.empty()) continue;
    for (const Site* site : holders | std::views::drop(1)) AddPartition(*site, folder, partition, snapshot);
    AddPartition(*holders.front(), folder, std::move(partition), snapshot);
  }
}

}  // namespace

Sites::Sites(const Catalog& catalog, const Description& table) {
  if (table.is_projected || table.managed) return;
  if (table.entry.keys.empty()) {
    sites_.push_back(SiteOf(table, {.storage = table.entry.storage}));
  } else {
    catalog.ListPartitions(table.entry.name, [&](PartitionEntry entry) {
      if (entry.values.size() != table.entry.keys.size())
        throw Error(ErrorKind::kFailed, table.name() + " has a partition whose values do not fit its keys");
      sites_.push_back(SiteOf(table, std::move(entry)));
    });
  }
  // One that changes while the pages are read may come twice.
  std::ranges::stable_sort(sites_, {}, &Site::folder);
  sites_.erase(std::ranges::unique(sites_, {}, &Site::folder).begin(), sites_.end());
  for (Site& site : sites_) {
    if (site.home) by_home_.emplace(site.home->Spell(site.home->prefix), &site);
  }
  const std::pair<const std::string, Site*>* outer = nullptr;
  for (const auto& entry : by_home_) {
    if (outer == nullptr || !entry.first.starts_with(outer->first)) {
      outer = &entry;
    } else {
      entry.second->overlap = outer->first;
      outer->second->overlap = entry.first;
    }
  }
}

const Site* Sites::Find(const std::string& folder) const {
  const auto found = std::ranges::lower_bound(sites_, folder, {}, &Site::folder);
  return found != sites_.end() && found->folder == folder ? &*found : nullptr;
}

std::vector<const Site*> Sites::Holding(const Uri& folder) const {
  std::vector<const Site*> holders;
  for (std::string_view prefix = folder.prefix;; prefix = ParentFolder(prefix)) {
    const auto [first, last] = by_home_.equal_range(folder.Spell(prefix));
    holders.append_range(std::ranges::subrange(first, last) | std::views::values);
    if (prefix.empty()) return holders;
  }
}

Snapshot ListSites(Run& run, const Description& table, const Sites& sites, const PartitionFilter& filter,
                   const PlaceLister& list, IfFaulty if_faulty) {
  CheckKeys(filter, table.declared.keys, table.name());
  CheckLiterals(filter, std::vector(std::from_range, sites.all() | std::views::transform(&Site::key)));
  Snapshot snapshot{.root = table.root, .plain_tables = 1, .declared = table.declared};
  std::vector<const Site*> selected;
  size_t taken = 0;
  for (const Site& site : sites.all()) {
    if (!Selects(filter, site.key)) continue;
    ++taken;
    if (site.fault.empty()) {
      selected.push_back(&site);
    } else {
      AddFault(site, site.fault, if_faulty, snapshot);
    }
  }
  // With nothing selected, another site still shows a reader the columns.
  const auto example = std::ranges::find_last(sites.all(), "", &Site::fault);
  const bool only_shows = taken == 0 && filter.for_reading && !example.empty();
  if (only_shows) selected.push_back(&example.front());

  std::vector<Place> places =
      PlacesFor(table.root, selected, taken == sites.all().size() || taken > kMostSitesListedApart);
  run.requests().ParallelFor(places.size(), kPlacesAtOnce, [&](size_t i) {
    Place& place = places[i];
    const auto is_held = [&](std::string_view path) {
      return std::ranges::any_of(sites.Holding(place.uri.At(place.uri.prefix + std::string(path))),
                                 [&](const Site* site) { return place.sites.contains(site); });
    };
    place.found = list(place.uri, {.for_reading = filter.for_reading,
                                   .whole_partitions = filter.whole_partitions,

                                   .also = is_held,
                                   .assume_plain = filter.assume_plain});
  });
  for (Place& place : places) AddPlace(place, sites, if_faulty, snapshot);
  if (!snapshot.managed.empty()) return {.root = table.root, .managed = std::move(snapshot.managed)};
  snapshot.data_folders = std::max<uint64_t>(snapshot.data_folders, sites.all().size());
  // A fault comes first, and stands for the partition.
  std::ranges::stable_sort(snapshot.partitions, {}, &Partition::folder);
  snapshot.partitions.erase(std::ranges::unique(snapshot.partitions, {}, &Partition::folder).begin(),
                            snapshot.partitions.end());
  if (only_shows) std::swap(snapshot.partitions, snapshot.passed_over);
  return snapshot;
}

void Relocate(const Uri& folder, const Uri& home, std::vector<DataFile>& files) {
  if (folder == home) return;
  for (DataFile& file : files) file.location = home.Spell(home.prefix + file.name);
}

}  // namespace lakepack::glue
