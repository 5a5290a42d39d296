// What every ObjectStore must do. With LAKEPACK_TEST_BUCKET set, it also runs against that bucket of the
// server that the environment names; tests/cli does so for MinIO and SeaweedFS.

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <ranges>

#include "lakepack/aws/s3_store.h"
#include "lakepack/base/random.h"
#include "lakepack/store/local_store.h"
#include "lakepack/store/memory_store.h"
#include "lakepack/store/parallel_listing.h"
#include "lakepack/store/transfer.h"
#include "lakepack/store/uri.h"

namespace lakepack::test {
namespace {

using Names = std::vector<std::string>;

Names Stores() {
  return std::getenv("LAKEPACK_TEST_BUCKET") == nullptr ? Names{"Memory", "Local"} : Names{"S3"};
}

class StoreContract : public testing::TestWithParam<std::string> {
 protected:
  StoreContract()
      : folder(testing::TempDir() + "lakepack-" + Random().Id(12)),
        root(Uri::Parse(folder).prefix + "table/") {
    if (GetParam() == "Memory") store = std::make_shared<MemoryStore>(SystemClock());
    if (GetParam() == "Local") store = std::make_shared<LocalStore>();
    if (GetParam() == "S3") store = OpenS3Store(std::getenv("LAKEPACK_TEST_BUCKET"), {}, 8);
  }

  ~StoreContract() override { std::filesystem::remove_all(folder); }

  std::string Put(const std::string& name, std::string_view bytes = "x") {
    return store->Put(root + name, Blob(bytes), {}).value();
  }
  std::string Read(const std::string& name) { return store->Get({.key = root + name}).body.ToString(); }
  UploadTarget Target(const std::string& name) const {
    return {root + name, std::string(ParentFolder(root)) + "scratch/"};
  }
  Upload Stage(const std::string& name, std::string_view bytes) {
    return StageUpload(*store, pool, Target(name), Blob(bytes), {});
  }

  // Objects and then folders, page by page.
  Names List(ListRequest request) {
    request.prefix = root + request.prefix;
    Names names;
    ListPages(*store, request, [&](const ListPage& page) {
      for (const ObjectInfo& object : page.objects) names.push_back(object.key.substr(root.size()));
      for (const std::string& inner : page.folders) names.push_back(inner.substr(root.size()));
      return true;
    });
    return names;
  }

  const std::string folder;
  const std::string root;
  ThreadPool pool{4};
  std::shared_ptr<ObjectStore> store;
};

TEST_P(StoreContract, ListsAFolderInKeyOrderAcrossPages) {
  const Names names = {"A", "a-1", "a.x", "a0", "a_lp1.x", "b", "é"};
  for (const std::string& name : names | std::views::reverse) Put(name);
  for (const size_t page : {1, 3, 1000}) EXPECT_EQ(List({.wanted = page}), names);
  EXPECT_EQ(List({.recursive = false, .start_after = root + "a.", .wanted = 2}),
            Names(names.begin() + 2, names.end()));
  EXPECT_EQ(List({.prefix = "a_"}), Names{"a_lp1.x"});
  EXPECT_EQ(List({.prefix = "absent/"}), Names{});
}

TEST_P(StoreContract, ListsFoldersOrWhatIsInThem) {
  for (const char* name : {"a", "d=1/x", "d=1/y/z", "d=2/x"}) Put(name);
  EXPECT_EQ(List({.wanted = 2}), (Names{"a", "d=1/x", "d=1/y/z", "d=2/x"}));
  EXPECT_EQ(List({.recursive = false, .wanted = 1}), (Names{"a", "d=1/", "d=2/"}));
}

// SeaweedFS lists a/ before a-b/, and S3 after it.
TEST_P(StoreContract, AParallelListingGivesEachKeyOnce) {
  for (const Names& folders : {Names{"d=1/", "d=2/"}, Names{"a/", "a-b/", "a.c/", "a0/"}}) {
    Names keys;
    const std::string top = fmt::format("{}/", folders.size());
    for (const std::string& inner : folders) {
      for (int i = 0; i < 40; ++i) keys.push_back(fmt::format("{}{}part {:02}+é", top, inner, i));
    }
    pool.ParallelFor(keys.size(), [&](size_t i) { Put(keys[i]); });
    std::ranges::sort(keys);
    Names listed;
    for (const ObjectInfo& object : ListObjects(*store, pool, {.prefix = root + top, .wanted = 3}))
      listed.push_back(object.key.substr(root.size()));
    EXPECT_EQ(listed, keys);
  }
}

TEST_P(StoreContract, ReadsARange) {
  Put("a", "0123456789");
  for (const std::string& spool : {std::string(), folder + "/spool"}) {
    const auto read = [&](ByteRange range) {
      return store->Get({.key = root + "a", .spool_dir = spool, .range = range}).body.ToString();
    };
    EXPECT_EQ(read({.offset = 2, .size = 3}), "234");
    EXPECT_EQ(read({.offset = 8, .size = 30}), "89");
    EXPECT_EQ(read({.size = 4}), "6789");
    EXPECT_EQ(read({.size = 40}), "0123456789");
  }
}

TEST_P(StoreContract, KeepsKeysByteForByte) {
  for (const std::string name : {"t=a b/x y", "t=a%20b/x%2Fy", "t=a+b/x+y", "t=<&'\">/?#;", "t=日本/😀"}) {
    const std::string etag = Put(name, name);
    EXPECT_EQ(List({}), Names{name});
    EXPECT_EQ(Read(name), name);
    EXPECT_EQ(store->Delete(std::array{Deletion{root + name, etag}}), std::vector{DeleteStatus::kGone});
    std::filesystem::remove_all(folder);
    EXPECT_EQ(List({}), Names{});
  }
}

TEST_P(StoreContract, TheListingDescribesWhatAReadReturns) {
  const std::string etag = Put("a", "12345");
  const ObjectInfo listed = store->List({.prefix = root}).objects.at(0);
  EXPECT_EQ(listed.etag, etag);
  EXPECT_EQ(listed.size, 5);
  EXPECT_LT(std::chrono::abs(listed.modified - SystemClock().Now()), std::chrono::minutes(10));
  for (const std::string& spool : {std::string(), folder + "/spool"}) {
    const GetResult result = store->Get({.key = listed.key, .if_match = etag, .spool_dir = spool});
    EXPECT_EQ(result.body.ToString(), "12345");
    EXPECT_EQ(result.body.in_memory(), spool.empty());
  }
  Put("a", "54321");
  EXPECT_EQ(store->Get({.key = listed.key, .if_match = etag}).status, GetStatus::kChanged);
  EXPECT_EQ(store->Get({.key = root + "absent"}).status, GetStatus::kMissing);
}

TEST_P(StoreContract, WritesOnlyIfTheConditionHolds) {
  const std::optional<std::string> first = store->Put(root + "a", Blob("1"), Precondition::Absent());
  ASSERT_TRUE(first);
  EXPECT_FALSE(store->Put(root + "a", Blob("2"), Precondition::Absent()));
  EXPECT_TRUE(store->Put(root + "a", Blob("3"), Precondition::Matches(*first)));
  EXPECT_FALSE(store->Put(root + "a", Blob("4"), Precondition::Matches(*first)));
  EXPECT_EQ(Read("a"), "3");
}

TEST_P(StoreContract, OneOfSeveralConcurrentWritersWins) {
  std::string etag = Put("a");
  for (int round = 0; round < 3; ++round) {
    std::array<std::optional<std::string>, 4> results;
    pool.ParallelFor(results.size(), [&](size_t i) {
      results.at(i) =
          store->Put(root + "a", Blob(std::to_string((round * 10) + i)), Precondition::Matches(etag));
    });
    ASSERT_EQ(std::ranges::count(results, std::optional<std::string>()), 3);
    etag = std::ranges::max(results).value();
  }
}

TEST_P(StoreContract, AnUploadIsInvisibleUntilItIsCompleted) {
  std::string bytes(17 << 20, 'x');  // More than one part.
  bytes.back() = 'y';
  const Upload upload = Stage("a b+c", bytes);
  Stage("a b+c2", "another key's");
  EXPECT_EQ(List({}), Names{});
  EXPECT_EQ(store->ListUploads(upload.target).size(), 1);
  EXPECT_EQ(store->CompleteUpload(upload, Precondition::Absent()), CompleteStatus::kCompleted);
  EXPECT_TRUE(Read("a b+c") == bytes);
  EXPECT_EQ(store->ListUploads(upload.target), Names{});
}

TEST_P(StoreContract, AnUploadMayBeEmpty) {
  EXPECT_EQ(store->CompleteUpload(Stage("a", ""), Precondition::Absent()), CompleteStatus::kCompleted);
  EXPECT_EQ(List({}), Names{"a"});
}

TEST_P(StoreContract, AnUploadDoesNotReplaceAnObject) {
  const Upload upload = Stage("a", "ours");
  Put("a", "theirs");
  EXPECT_EQ(store->CompleteUpload(upload, Precondition::Absent()), CompleteStatus::kKeyExists);
  EXPECT_EQ(Read("a"), "theirs");
}

TEST_P(StoreContract, AnUploadThatIsAbortedByItsListedIdCannotBeCompleted) {
  const Upload upload = Stage("a", "ours");
  store->AbortUpload(upload.target, store->ListUploads(upload.target).at(0));
  store->AbortUpload(upload.target, upload.id);
  EXPECT_EQ(store->ListUploads(upload.target), Names{});
  EXPECT_EQ(store->CompleteUpload(upload, Precondition::Absent()), CompleteStatus::kUploadGone);
  EXPECT_EQ(List({}), Names{});
}

TEST_P(StoreContract, ALateCompletionDoesNotBringBackADeletedObject) {
  const Upload upload = Stage("a", "ours");
  Put("b");
  store->CompleteUpload(upload, Precondition::Absent());
  store->Delete(std::array{Deletion{root + "a"}});
  store->CompleteUpload(upload, Precondition::Absent());
  EXPECT_EQ(List({}), Names{"b"});
}

TEST_P(StoreContract, DeletesReportOnEachKey) {
  const std::string etag = Put("a");
  Put("b");
  Put("c");
  const std::array deletions = {Deletion{root + "a", etag}, Deletion{root + "absent"},
                                Deletion{root + "b", "0123"}};
  const std::vector<DeleteStatus> results = store->Delete(deletions);
  EXPECT_EQ(results.at(0), DeleteStatus::kGone);
  EXPECT_EQ(results.at(1), DeleteStatus::kGone);
  // A store may ignore the condition, but must then say that the key has gone.
  EXPECT_EQ(List({}), results.at(2) == DeleteStatus::kGone ? Names{"c"} : (Names{"b", "c"}));
}

INSTANTIATE_TEST_SUITE_P(Stores, StoreContract, testing::ValuesIn(Stores()),
                         [](const auto& each) { return each.param; });

}  // namespace
}  // namespace lakepack::test
