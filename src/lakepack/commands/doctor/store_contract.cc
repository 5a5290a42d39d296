#include "lakepack/commands/doctor/store_contract.h"

#include <fmt/ranges.h>

#include "lakepack/base/error.h"
#include "lakepack/store/listing/parallel_listing.h"
#include "lakepack/store/transfer.h"

namespace lakepack {
namespace {

using Names = std::vector<std::string>;

void Expect(bool holds, std::string_view otherwise) {
  if (!holds) throw Error(ErrorKind::kFailed, std::string(otherwise));
}

// The objects of one test, by their names in its folder.
class Objects {
 public:
  explicit Objects(const ContractScratch& scratch)
      : store(scratch.store), root(scratch.folder + "objects/"), scratch_(scratch) {}

  ~Objects() {
    for (const UploadTarget& target : targets_) {
      try {
        for (const std::string& id : store.ListUploads(target)) store.AbortUpload(target, id);
      } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the test of aborting reports it.
      }
    }
  }

  std::string Put(const std::string& name, std::string_view bytes = "x") const {
    const std::optional<std::string> etag = store.Put(root + name, Blob(bytes), {});
    Expect(etag.has_value(), "a write with no condition was refused");
    return etag.value_or("");
  }

  std::string Read(const std::string& name) const { return store.Get({.key = root + name}).body.ToString(); }

  Upload Stage(const std::string& name, std::string_view bytes) {
    targets_.push_back({root + name, scratch_.folder + "uploads/"});
    return StageUpload(store, scratch_.pool, targets_.back(), Blob(bytes), {});
  }

  CompleteStatus Complete(const Upload& upload) const {
    return store.CompleteUpload(upload, Precondition::Absent());
  }

  // Objects and then folders, page by page.
  Names List(ListRequest request = {}) const {
    request.prefix = root + request.prefix;
    Names names;
    ListPages(store, request, [&](const ListPage& page) {
      for (const ObjectInfo& object : page.objects) names.push_back(object.key.substr(root.size()));
      for (const std::string& inner : page.folders) names.push_back(inner.substr(root.size()));
      return true;
    });
    return names;
  }

  void ExpectListed(const Names& wanted, const ListRequest& request = {}) const {
    const Names found = List(request);
    Expect(found == wanted, fmt::format("a listing gave {}, and not {}", found, wanted));
  }

  ObjectStore& store;
  const std::string root;

 private:
  const ContractScratch& scratch_;
  std::vector<UploadTarget> targets_;
};

void ListsInKeyOrder(const ContractScratch& scratch) {
  const Objects objects(scratch);
  const Names names = {"A", "a-1", "a.x", "a0", "a_lp1.x", "b", "é"};
  for (const std::string& name : names | std::views::reverse) objects.Put(name);
  for (const size_t page : {1, 3, 1000}) objects.ExpectListed(names, {.wanted = page});
  objects.ExpectListed({names.begin() + 2, names.end()},
                       {.recursive = false, .start_after = objects.root + "a.", .wanted = 2});
  objects.ExpectListed({"a_lp1.x"}, {.prefix = "a_"});
  objects.ExpectListed({}, {.prefix = "absent/"});
}

void ListsFolders(const ContractScratch& scratch) {
  const Objects objects(scratch);
  const Names names = {"a", "d=1/x", "d=1/y/z", "d=2/x"};
  for (const std::string& name : names) objects.Put(name);
  objects.ExpectListed(names, {.wanted = 2});
  objects.ExpectListed({"a", "d=1/", "d=2/"}, {.recursive = false, .wanted = 1});
}

// SeaweedFS lists a/ before a-b/, and S3 after it.
void ListsInParallel(const ContractScratch& scratch) {
  const Objects objects(scratch);
  for (const Names& folders : {Names{"d=1/", "d=2/"}, Names{"a/", "a-b/", "a.c/", "a0/"}}) {
    Names keys;
    const std::string top = fmt::format("{}/", folders.size());
    for (const std::string& inner : folders) {
      for (int i = 0; i < 40; ++i) keys.push_back(fmt::format("{}{}part {:02}+é", top, inner, i));
    }
    scratch.pool.ParallelFor(keys.size(), [&](size_t i) { objects.Put(keys[i]); });
    std::ranges::sort(keys);
    Names listed;
    for (const ObjectInfo& object :
         ListObjects(scratch.store, scratch.pool, {.prefix = objects.root + top, .wanted = 3}))
      listed.push_back(object.key.substr(objects.root.size()));
    Expect(listed == keys, fmt::format("{} keys were written, and {} listed, or in another order",
                                       keys.size(), listed.size()));
  }
}

void ReadsRanges(const ContractScratch& scratch) {
  const Objects objects(scratch);
  objects.Put("a", "0123456789");
  const std::array<std::pair<ByteRange, std::string_view>, 4> ranges = {
      {{{2, 3}, "234"}, {{8, 30}, "89"}, {{.size = 4}, "6789"}, {{.size = 40}, "0123456789"}}};
  for (const std::string& wal : {std::string(), scratch.temp_dir}) {
    for (const auto& [range, wanted] : ranges) {
      const Blob read = scratch.store.Get({.key = objects.root + "a", .temp_dir = wal, .range = range}).body;
      Expect(read.ToString() == wanted, "the range " + range.ToString() + " gave other bytes");
    }
  }
}

void KeepsKeys(const ContractScratch& scratch) {
  const Objects objects(scratch);
  int number = 0;
  for (const char* odd : {"t=a b/x y", "t=a%20b/x%2Fy", "t=a+b/x+y", "t=<&'\">/?#;", "t=日本/😀"}) {
    const std::string top = fmt::format("{}/", ++number);
    const std::string name = top + odd;
    const std::string etag = objects.Put(name, name);
    objects.ExpectListed({name}, {.prefix = top});
    Expect(objects.Read(name) == name, name + " was read with other bytes");
    Expect(scratch.store.Delete(std::array{Deletion{objects.root + name, etag}}).front() ==
                   DeleteStatus::kGone &&
               !std::ranges::contains(objects.List({.prefix = top}), name),
           name + " was not deleted");
  }
}

void DescribesObjects(const ContractScratch& scratch) {
  const Objects objects(scratch);
  const std::string etag = objects.Put("a", "12345");
  objects.ExpectListed({"a"});
  const ObjectInfo listed = scratch.store.List({.prefix = objects.root}).objects.at(0);
  Expect(listed.etag == etag && listed.size == 5, "the listing has another ETag or size than was written");
  Expect(std::chrono::abs(listed.modified - SystemClock().Now()) < std::chrono::minutes(10),
         "the store's clock and this machine's differ by over ten minutes");
  for (const std::string& wal : {std::string(), scratch.temp_dir}) {
    const GetResult result = scratch.store.Get({.key = listed.key, .if_match = etag, .temp_dir = wal});
    Expect(result.body.ToString() == "12345" && result.body.in_memory() == wal.empty(),
           "a read by the listed ETag gave other bytes");
  }
  objects.Put("a", "54321");
  Expect(scratch.store.Get({.key = listed.key, .if_match = etag}).status == GetStatus::kChanged,
         "a replaced object was read by its old ETag");
  Expect(scratch.store.Get({.key = objects.root + "absent"}).status == GetStatus::kMissing,
         "an absent object was not said to be missing");
}

void WritesConditionally(const ContractScratch& scratch) {
  const Objects objects(scratch);
  const auto put = [&](std::string_view bytes, const Precondition& when) {
    return scratch.store.Put(objects.root + "a", Blob(bytes), when);
  };
  const std::string first = put("1", Precondition::Absent()).value_or("");
  Expect(!first.empty(), "If-None-Match was refused for a new key");
  Expect(!put("2", Precondition::Absent()), "If-None-Match was ignored");
  Expect(put("3", Precondition::Matches(first)).has_value(), "If-Match was refused for the right ETag");
  Expect(!put("4", Precondition::Matches(first)) && objects.Read("a") == "3", "If-Match was ignored");
}

void LetsOneWriterWin(const ContractScratch& scratch) {
  const Objects objects(scratch);
  std::string etag = objects.Put("a");
  for (int round = 0; round < 3; ++round) {
    std::array<std::optional<std::string>, 4> results;
    scratch.pool.ParallelFor(results.size(), [&](size_t i) {
      results.at(i) = scratch.store.Put(objects.root + "a", Blob(std::to_string((round * 10) + i)),
                                        Precondition::Matches(etag));
    });
    const auto winners = std::ranges::count(results, true, &std::optional<std::string>::has_value);
    Expect(winners == 1, fmt::format("{} of 4 writers won", winners));
    etag = std::ranges::max(results).value_or("");
  }
}

void HidesUploads(const ContractScratch& scratch) {
  Objects objects(scratch);
  std::string bytes(kS3PartSize + (1 << 20), 'x');
  bytes.back() = 'y';
  const Upload upload = objects.Stage("a b+c", bytes);
  objects.Stage("a b+c2", "another key's");
  objects.ExpectListed({});
  Expect(scratch.store.ListUploads(upload.target).size() == 1, "the upload is not listed once under its key");
  Expect(objects.Complete(upload) == CompleteStatus::kCompleted && objects.Read("a b+c") == bytes,
         "the completed upload does not have its parts' bytes");
  Expect(scratch.store.ListUploads(upload.target).empty(), "a completed upload is still listed");
}

void TakesEmptyUploads(const ContractScratch& scratch) {
  Objects objects(scratch);
  Expect(objects.Complete(objects.Stage("a", "")) == CompleteStatus::kCompleted, "it could not be completed");
  objects.ExpectListed({"a"});
}

void CompletesConditionally(const ContractScratch& scratch) {
  Objects objects(scratch);
  const Upload upload = objects.Stage("a", "ours");
  objects.Put("a", "theirs");
  Expect(objects.Complete(upload) == CompleteStatus::kKeyExists && objects.Read("a") == "theirs",
         "If-None-Match was ignored");
}

void AbortsUploads(const ContractScratch& scratch) {
  Objects objects(scratch);
  const Upload upload = objects.Stage("a", "ours");
  for (const std::string& id : scratch.store.ListUploads(upload.target))
    scratch.store.AbortUpload(upload.target, id);
  Expect(scratch.store.ListUploads(upload.target).empty(), "an aborted upload is still listed");
  Expect(objects.Complete(upload) == CompleteStatus::kUploadGone,
         "an upload that was aborted by its listed id was completed");
  scratch.store.AbortUpload(upload.target, upload.id);
  objects.ExpectListed({});
}

void IgnoresLateCompletions(const ContractScratch& scratch) {
  Objects objects(scratch);
  const Upload upload = objects.Stage("a", "ours");
  objects.Put("b");
  objects.Complete(upload);
  scratch.store.Delete(std::array{Deletion{objects.root + "a"}});
  objects.Complete(upload);
  objects.ExpectListed({"b"});
}

void ReportsDeletes(const ContractScratch& scratch) {
  const Objects objects(scratch);
  const std::string etag = objects.Put("a");
  objects.Put("b");
  objects.Put("c");
  const std::vector<DeleteStatus> results =
      scratch.store.Delete(std::array{Deletion{objects.root + "a", etag}, Deletion{objects.root + "absent"},
                                      Deletion{objects.root + "b", "0123"}});
  Expect(results.at(0) == DeleteStatus::kGone && results.at(1) == DeleteStatus::kGone,
         "a deleted or absent key was not said to be gone");
  // A store may ignore the condition, but must then say that the key has gone.
  objects.ExpectListed(results.at(2) == DeleteStatus::kGone ? Names{"c"} : Names{"b", "c"});
}

constexpr auto kPromises = std::to_array<Promise>({
    {"ListsInKeyOrder", "Keys are listed in order, across pages", ListsInKeyOrder},
    {"ListsFolders", "A listing gives folders, or what is in them", ListsFolders},
    {"ListsInParallel", "A listing in parallel gives each key once", ListsInParallel},
    {"ReadsRanges", "A range of bytes can be read", ReadsRanges},
    {"KeepsKeys", "Keys are kept byte for byte", KeepsKeys},
    {"DescribesObjects", "A listing describes what a read returns", DescribesObjects},
    {"WritesConditionally", "A write happens only if its condition holds", WritesConditionally, true},
    {"LetsOneConcurrentWriterWin", "One of several concurrent writers wins", LetsOneWriterWin, true},
    {"HidesUploads", "An upload is invisible until it is completed", HidesUploads},
    {"TakesEmptyUploads", "An upload may be empty", TakesEmptyUploads},
    {"CompletesConditionally", "An upload does not replace an object", CompletesConditionally, true},
    {"AbortsUploads", "An aborted upload cannot be completed", AbortsUploads},
    {"IgnoresLateCompletions", "A late completion does not bring back a deleted object",
     IgnoresLateCompletions},
    {"ReportsDeletes", "A delete reports on each key", ReportsDeletes},
});

}  // namespace

std::span<const Promise> StoreContract() { return kPromises; }

}  // namespace lakepack
