#include "lakepack/commands/doctor/doctor.h"

#include <fmt/format.h>

#include <filesystem>

#include "lakepack/base/names.h"
#include "lakepack/catalog/glue/description.h"
#include "lakepack/commands/doctor/permissions.h"
#include "lakepack/commands/doctor/store_contract.h"
#include "lakepack/commands/doctor/trial.h"
#include "lakepack/model/hive/layout.h"
#include "lakepack/store/listing/parallel_listing.h"
#include "lakepack/store/transfer.h"
#include "lakepack/table/bucket_review.h"
#include "lakepack/table/folder/listing/ancestors.h"
#include "lakepack/table/open_table.h"

namespace lakepack {
namespace {

using Section = Check::Section;
using Status = Check::Status;

constexpr auto kActionsToRead = NameEnum<BucketSetting>(
    "s3:GetBucketVersioning", "s3:GetLifecycleConfiguration", "s3:GetBucketNotification",
    "s3:GetReplicationConfiguration", "s3:GetIntelligentTieringConfiguration");

// Nothing if the catalog does not say.
std::optional<Uri> FindInCatalog(Run& run, const CatalogName& name, Checklist& list) {
  const glue::Catalog catalog(run);
  std::optional<Uri> root;
  list.Run(
      Section::kCatalog, "glue:GetTable on " + name.ToString(),
      [&] { root = glue::Description(catalog.GetTable(name)).root; }, IamStatement{{"glue:GetTable"}, "*"});
  if (root)
    list.Run(
        Section::kCatalog, "glue:GetPartitions on " + name.ToString(),
        [&] { catalog.ListPartitions(name, [](const glue::PartitionEntry&) {}); },
        IamStatement{{"glue:GetPartitions"}, "*"});
  return root;
}

class Doctor {
 public:
  Doctor(Run& run, Uri root, Checklist& list)
      : run_(run),
        list_(list),
        root_(std::move(root)),
        state_(run.settings().state.value_or(root_.At(kStateFolder))),
        scratch_(ScratchUnder(root_)),
        state_scratch_(root_.local() ? root_.At(scratch_.prefix + "state/") : ScratchUnder(state_)) {
    list_.scratch = scratch_.ToString();
  }

  void Execute(const HazardSet& accepted) {
    if (root_.local()) {
      CheckExists(root_);
    } else {
      RefuseDirectoryBucket(root_);
      if (!CheckSettings(CheckReading(run_, root_, list_), accepted)) return;
    }
    try {
      Write();
    } catch (const Error&) {
      CleanUp();
      if (list_.checks.back().status != Status::kFailed) throw;
      throw Error(ErrorKind::kFailed, fmt::format("could not finish, nor remove {} and {}: {}", list_.scratch,
                                                  state_scratch_.ToString(), list_.checks.back().detail));
    }
    CleanUp();
  }

 private:
  // Engines pass over a folder whose name begins so.
  Uri ScratchUnder(const Uri& folder) const {
    return folder.At(fmt::format("{}_lakepack-doctor-{}/", folder.prefix, run_.id()));
  }

  // False if the scratch files themselves would do harm.
  bool CheckSettings(const std::vector<ObjectInfo>& listed, const HazardSet& accepted) {
    BucketSettings settings(run_);
    for (const auto [number, action] : std::views::enumerate(kActionsToRead.names)) {
      const auto setting = static_cast<BucketSetting>(number);
      Check& check = list_.checks.emplace_back(Section::kSettings, std::string(action));
      if (settings.Read(root_, setting)) continue;
      check.status = Status::kWarning;
      check.detail = "It may not be read, so a plan can miss a hazard that it would show.";
      check.statement = IamStatement{{std::string(action)}, ArnOf(run_, root_, /*of_objects=*/false)};
    }
    keeps_versions_ = !settings.Read(root_, BucketSetting::kVersioning).value_or({}).empty();
    Replaced files{.folder = root_, .covers_all_below = true, .smallest = 0};
    for (const ObjectInfo& object : listed) files.Add({.modified = object.modified, .kind = object.kind});
    const auto [hazards, warnings, unreadable] = settings.Review({files}, /*deletes=*/true);
    const Hazards of_scratch = settings.Review({{.folder = scratch_}}, /*deletes=*/true).hazards;
    for (const std::string& warning : warnings) {
      list_.checks.push_back({Section::kSettings, "A rule of the bucket", Status::kWarning, warning});
    }
    bool may_write = true;
    for (const auto& [hazard, sign] : hazards) {
      const bool stops =
          hazard != Hazard::kLifecycle && of_scratch.contains(hazard) && !accepted.contains(hazard);
      may_write &= !stops;
      list_.checks.push_back(
          {Section::kSettings, fmt::format("The hazard {}", kHazardNames[hazard]),
           stops ? Status::kFailed : Status::kWarning,
           fmt::format("{} compact needs --accept {}{}.", Describe(hazard, sign), kHazardNames[hazard],
                       stops ? ", and so does doctor, whose scratch files would count too" : "")});
    }
    if (!may_write) SkipTheRest("A hazard was not accepted.");
    return may_write;
  }

  void Write() {
    if (!root_.local()) {
      CheckWriting(run_, root_, scratch_, list_);
      list_.Run(
          Section::kPermissions, "s3:ListBucket on " + state_.ToString(),
          [&] { run_.StoreOf(state_).List({.prefix = state_.prefix, .wanted = 1}); },
          IamStatement{{"s3:ListBucket"}, ArnOf(run_, state_, false)});
      if (!state_.local()) CheckWriting(run_, state_, state_scratch_, list_);
    }
    if (list_.CountOf(Status::kFailed) > 0) return SkipTheRest("An earlier check failed.");
    for (const Promise& promise : StoreContract()) {
      run_.stop().ThrowIfDroppingOutputs();
      const std::string name(promise.text);
      if (promise.is_of_conditions && run_.settings().single_writer) {
        list_.Skip(Section::kContract, name, "--single-writer does without it.");
        continue;
      }
      const ContractScratch scratch{run_.StoreOf(root_), run_.requests(),
                                    fmt::format("{}{}/", scratch_.prefix, promise.name), run_.TempDir()};
      Check& check = list_.Run(Section::kContract, name, [&] { promise.test(scratch); });
      if (check.status == Status::kFailed && promise.is_of_conditions)
        check.detail += ". If only one lakepack ever runs on a table at a time, pass --single-writer.";
    }
    TryCompaction(run_, scratch_, state_scratch_, list_);
  }

  void SkipTheRest(const std::string& cause) {
    list_.Skip(Section::kContract, "The store's contract", cause);
    list_.Skip(Section::kCompaction, "A small compaction, and its undo", cause);
  }

  void CleanUp() {
    const Stop::Committing despite_stop(run_.stop());
    Check& check = list_.Run(Section::kCleanUp, "The scratch files are removed", [&] {
      Remove(scratch_);
      Remove(state_scratch_);
    });
    if (!keeps_versions_ || check.status != Status::kOk) return;
    check.status = Status::kWarning;
    check.detail = fmt::format(
        "The bucket is versioned, so it keeps up to 18 MB of them as noncurrent versions, under {} and {}.",
        list_.scratch, state_scratch_.ToString());
  }

  void Remove(const Uri& scratch) {
    if (scratch.local()) {
      if (std::error_code error; std::filesystem::remove_all(scratch.ToString(), error), error)
        throw Error(ErrorKind::kFailed,
                    fmt::format("cannot remove {}: {}", scratch.ToString(), error.message()));
      return;
    }
    ObjectStore& store = run_.StoreOf(scratch);
    ThreadPool& pool = run_.requests();
    std::vector<Deletion> left;
    try {
      for (const ObjectInfo& object : ListObjects(store, pool, {.prefix = scratch.prefix}))
        left.push_back({object.key});
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kDenied) throw;
      // Without the right to list, it got no further than the probe, which CheckWriting has deleted.
    }
    if (std::ranges::contains(DeleteAll(store, pool, left.size(), [&](size_t i) { return left[i]; }),
                              DeleteStatus::kDenied))
      throw Error(ErrorKind::kDenied, "may not delete what is under " + scratch.ToString());
  }

  Run& run_;
  Checklist& list_;
  const Uri root_;
  const Uri state_;
  const Uri scratch_;
  const Uri state_scratch_;
  bool keeps_versions_ = false;
};

}  // namespace

Checklist RunDoctor(Run& run, const DoctorOptions& options) {
  const Address& address = options.address;
  run.stop().Enter(Stop::Stage::kChanging);
  Checklist list;
  const Uri* const folder = address.folder();
  if (const std::optional<Uri> root =
          folder != nullptr ? *folder : FindInCatalog(run, std::get<CatalogName>(address), list))
    Doctor(run, *root, list).Execute(options.accept);
  return list;
}

}  // namespace lakepack
