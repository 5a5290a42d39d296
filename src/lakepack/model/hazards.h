#pragma once

#include <map>
#include <set>

#include "lakepack/base/names.h"
#include "lakepack/model/snapshot.h"

namespace lakepack {

/// A harm that a compaction would do outside the table's rows, so that it stops unless its owner accepts it.
enum class Hazard : uint8_t { kNotifications, kReplication, kLifecycle, kTags, kManifest, kOtherWriters };

/// As --accept takes them.
inline constexpr auto kHazardNames =
    NameEnum<Hazard>("notifications", "replication", "lifecycle", "tags", "manifest", "other-writers");

/// What would happen.
inline constexpr auto kHazardHarms = NameEnum<Hazard>(
    "Whatever consumes those events would take each merged file for new rows",
    "The replica would get the merged files and keep the originals, so its rows would be doubled",
    "A merged file is new to lifecycle rules, so its rows would be kept longer, or stored otherwise, than "
    "was meant",
    "Any tags would be lost unseen, and with them the access and lifecycle rules that go by them",
    "The manifest would go on listing the originals, which VACUUM deletes; generate it again after each run",
    "Such a writer can overwrite lakepack's commit, and rows may then be lost or doubled; stop it during the "
    "run");

using HazardSet = std::set<Hazard>;

/// The hazards that were found, each with its first sign.
using Hazards = std::map<Hazard, std::string>;

/// Reads names with commas between. Throws kUsage.
HazardSet ParseHazards(const std::string& text);

/// The sign and the harm, as sentences.
std::string Describe(Hazard hazard, const std::string& sign);

/// The sign of the hazard `tags`, for the file at this URI.
inline std::string TagsAreHidden(const std::string& uri) {
  return "The tags of " + uri + " may not be read, which takes s3:GetObjectTagging";
}

/// Throws kFailed, naming each and its flag, unless all that were `found` are `accepted`.
void RequireAccepted(const Hazards& found, const HazardSet& accepted);

}  // namespace lakepack
