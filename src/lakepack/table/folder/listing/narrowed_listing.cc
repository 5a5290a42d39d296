#include "lakepack/table/folder/listing/narrowed_listing.h"

#include <set>

#include "lakepack/base/text.h"
#include "lakepack/model/hive/layout.h"
#include "lakepack/model/uri.h"
#include "lakepack/store/transfer.h"

namespace lakepack {
namespace {

// One depth of folders, as the first page shows it.
struct Level {
  bool filtered = false;
  std::set<std::string_view> folders;
};

std::vector<Level> LevelsOf(const ListPage& page, const std::string& root, const PartitionFilter& filter) {
  std::vector<Level> levels;
  for (const ObjectInfo& object : page.objects) {
    const std::string_view key = object.key;
    for (size_t depth = 0, end = key.find('/', root.size()); end != std::string_view::npos;
         ++depth, end = key.find('/', end + 1)) {
      levels.resize(std::max(levels.size(), depth + 1));
      if (!levels[depth].folders.insert(key.substr(0, end)).second) continue;
      const auto pair = ReadKeyValue(BaseName(key.substr(0, end)));
      levels[depth].filtered |=
          pair && std::ranges::contains(filter.where, Lowercase(pair->first),
                                        [](const Comparison& each) { return Lowercase(each.name); });
    }
  }
  while (!levels.empty() && !levels.back().filtered) levels.pop_back();
  return levels;
}

class Descent {
 public:
  Descent(ObjectStore& store, ThreadPool& pool, const std::string& root, const PartitionFilter& filter,
          const ListingSink& sink, std::vector<Level> levels)
      : store_(store), pool_(pool), root_(root), filter_(filter), sink_(sink), levels_(std::move(levels)) {}

  bool Selects(std::string_view folder) const {
    return filter_.Selects(folder.substr(root_.size()), ValuesOf(folder));
  }
  ListingOrder order() const { return order_; }

  void Visit(const std::string& folder, size_t depth) {
    std::vector<std::string> children;
    ListPages(store_, {.prefix = folder, .recursive = false}, [&](ListPage& page) {
      for (std::string& child : page.folders) {
        page.objects.push_back({.key = child});
        if (!IsHidden(std::string_view(child).substr(folder.size()))) children.push_back(std::move(child));
      }
      Add(page.objects);
      return true;
    });
    std::vector<std::string> chosen;
    std::ranges::copy_if(children, std::back_inserter(chosen),
                         [&](const std::string& child) { return Selects(child); });
    if (chosen.empty()) return;
    std::ranges::sort(chosen);

    // Small folders share pages, so one listing across them can take fewer requests than one of each.
    const size_t folders_in_page = levels_[depth].folders.size();
    const std::string shared(chosen.front().begin(),
                             std::ranges::mismatch(chosen.front(), chosen.back()).in1);
    const size_t across =
        std::ranges::count_if(children, [&](const std::string& child) { return child.starts_with(shared); });
    if (folders_in_page > 1 && 1 + (across / folders_in_page) < chosen.size() && IsPlainText(shared)) {
      ListAll(shared, [&](const std::string& key) {
        return std::ranges::binary_search(chosen, key.substr(0, key.find('/', folder.size()) + 1));
      });
      return;
    }
    pool_.ParallelFor(chosen.size(), [&](size_t i) {
      if (folders_in_page == 1 && depth + 1 < levels_.size() && ReadKeyValue(BaseName(chosen[i]))) {
        Visit(chosen[i], depth + 1);
      } else {
        ListAll(chosen[i], [](const std::string& /*key*/) { return true; });
      }
    });
  }

 private:
  void ListAll(const std::string& prefix, const std::function<bool(const std::string&)>& wanted) {
    std::vector<ObjectInfo> found;
    const auto add = [&](std::span<ObjectInfo> objects) {
      for (ObjectInfo& object : objects) {
        if (wanted(object.key)) found.push_back(std::move(object));
      }
    };
    if (ListInParallel(store_, pool_, {.prefix = prefix}, {add, [&] { found.clear(); }}) ==
        ListingOrder::kAnyOrder)
      order_ = ListingOrder::kAnyOrder;
    Add(found);
  }

  void Add(std::span<ObjectInfo> objects) {
    const std::scoped_lock lock(mutex_);
    sink_.add(objects);
  }

  ObjectStore& store_;
  ThreadPool& pool_;
  const std::string& root_;
  const PartitionFilter& filter_;
  const ListingSink& sink_;
  const std::vector<Level> levels_;
  std::mutex mutex_;
  std::atomic<ListingOrder> order_ = ListingOrder::kInKeyOrder;
};

}  // namespace

ListingOrder ListNarrowed(ObjectStore& store, ThreadPool& pool, const std::string& root,
                          const PartitionFilter& filter, const ListingSink& sink) {
  if (filter.where.empty() || !store.traits().lists_in_order)
    return ListInParallel(store, pool, {.prefix = root}, sink);
  const ListPage first = store.List({.prefix = root});
  std::vector<Level> levels = LevelsOf(first, root, filter);
  if (first.next_token.empty() || levels.empty()) {
    const auto add_first = [&] {
      std::vector<ObjectInfo> objects = first.objects;
      sink.add(objects);
    };
    add_first();
    if (first.next_token.empty()) return ListingOrder::kInKeyOrder;
    const auto restart = [&] {
      sink.restart();
      add_first();
    };
    return ListInParallel(store, pool, {.prefix = root, .token = first.next_token}, {sink.add, restart});
  }
  Descent descent(store, pool, root, filter, sink, std::move(levels));
  // What will not be listed again still shows the table's columns, in case nothing is selected.
  std::vector<ObjectInfo> passed_over;
  std::ranges::copy_if(first.objects, std::back_inserter(passed_over),
                       [&](const ObjectInfo& object) { return !descent.Selects(ParentFolder(object.key)); });
  sink.add(passed_over);
  descent.Visit(root, 0);
  return descent.order();
}

}  // namespace lakepack
