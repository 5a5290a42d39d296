// The stores that need no server keep the contract. tests/cli runs it on MinIO and SeaweedFS, through
// `doctor`.

#include "lakepack/commands/doctor/store_contract.h"

#include <gtest/gtest.h>

#include <filesystem>

#include "lakepack/base/random.h"
#include "lakepack/model/uri.h"
#include "lakepack/store/local/local_store.h"
#include "tests/support/memory_store.h"

namespace lakepack::test {
namespace {

class Contract : public testing::TestWithParam<size_t> {
 protected:
  ~Contract() override { std::filesystem::remove_all(folder); }

  void Test(ObjectStore& store) {
    EXPECT_NO_THROW(
        StoreContract()[GetParam()].test({store, pool, Uri::Parse(folder).prefix, folder + "/spool"}));
  }

  const std::string folder = testing::TempDir() + "lakepack-" + Random().Id(12);
  ThreadPool pool{4};
};

TEST_P(Contract, HoldsInMemory) {
  MemoryStore store(SystemClock());
  Test(store);
}

TEST_P(Contract, HoldsInAFolder) {
  LocalStore store;
  Test(store);
}

INSTANTIATE_TEST_SUITE_P(Stores, Contract, testing::Range(size_t{0}, StoreContract().size()),
                         [](const auto& each) { return std::string(StoreContract()[each.param].name); });

}  // namespace
}  // namespace lakepack::test
