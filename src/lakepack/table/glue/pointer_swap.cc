#include "lakepack/table/glue/pointer_swap.h"

#include <fmt/format.h>

#include "lakepack/catalog/glue/description.h"
#include "lakepack/table/folder/listing/folder_listing.h"

namespace lakepack::glue {
namespace {

using Phase = PointerRecord::Phase;

constexpr size_t kCopiesAtOnce = 16;

bool AreSame(const DataFile& a, const DataFile& b) { return a.name == b.name && a.etag == b.etag; }

}  // namespace

Time DueAt(const PointerRecord& record) { return record.since ? *record.since + record.grace : Time::max(); }

std::string NoteOf(const PointerRecord& record) {
  const std::string when = record.since ? " from " + FormatTime(DueAt(record) + std::chrono::seconds(1)) : "";
  return record.phase == Phase::kAtImage
             ? fmt::format(
                   "the catalog sends readers to an image, and 'compact --swap catalog'{} swaps the files",
                   when)
             : fmt::format("readers are back, and 'compact --swap catalog'{} deletes the image", when);
}

PointerSwap::PointerSwap(Run& run, CatalogName table, Values values, Uri origin, Journal journal)
    : run_(run),
      catalog_(run),
      table_(std::move(table)),
      values_(std::move(values)),
      origin_(std::move(origin)),
      journal_(std::move(journal)),
      pointer_(catalog_.FindPartition(table_, values_).value_or({}).storage) {
  if (auto stored = ReadPointerRecord(journal_)) std::tie(record_, etag_) = std::move(*stored);
  if (record_ && (record_->table != table_.ToString() || record_->values != values_)) {
    throw Error(ErrorKind::kHeld, fmt::format("{} has a pointer swap under way in {}; finish that first",
                                              record_->table, origin_.ToString()));
  }
}

// Only its builder sends readers to an image, and a successor may have cleared it before it was all there.
PointerSwap::~PointerSwap() {
  try {
    if (is_building_ && record_) image().Remove();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next run clears what is recorded.
  }
}

PointerSwap::Stage PointerSwap::Advance() {
  const bool at_origin = ParseLocation(pointer_.location) == origin_;
  if (!record_ && at_origin) return Stage::kNone;
  const bool at_image =
      record_ && AreSameLocation(pointer_.location, image().location()) && record_->phase != Phase::kBuilding;
  if (!record_ || (!at_origin && !at_image)) {
    Conflict(pointer_.location.empty() ? "the catalog no longer has it"
                                       : "the catalog has it at " + pointer_.location,
             "Check that, and that --state is as before");
  }
  const Time now = run_.clock().Now();
  if (record_->phase == Phase::kBuilding) {
    record_->grace = {};
    Save(Phase::kReturned, now);  // Its builder may only have stalled, and must not get further.
    RemoveImage();
    return Stage::kNone;
  }
  // A move that was sent by a run that died may come late, or never.
  if (record_->phase == Phase::kReturned && at_image) {
    PointBack();
  } else if (!record_->since || (record_->phase == Phase::kAtImage && at_origin)) {
    Save(at_origin ? Phase::kReturned : Phase::kAtImage, now);
  } else if (now >= DueAt(*record_) && at_image) {
    CheckImageUntouched();
    return Stage::kSwapping;
  } else if (now >= DueAt(*record_)) {
    RemoveImage();
    return Stage::kEnded;
  }
  return Stage::kWaiting;
}

std::vector<std::string> PointerSwap::AddToImage(const Change& change, Duration grace) {
  Random& random = run_.random();
  if (!std::exchange(is_building_, true)) {
    record_ = PointerRecord{.id = random.Id(16),
                            .table = table_.ToString(),
                            .values = values_,
                            .origin = pointer_.location,
                            .grace = grace};
    image().Protect();
  }
  const std::string id = random.Id(12);
  std::vector<std::string> names;
  for (size_t i = 0; i < change.added.size(); ++i) {
    record_->files[names.emplace_back(MergedName(change, i, change.sources.back().file.name, id))] = {
        change.added[i].bytes.size()};
  }
  Save(Phase::kBuilding, std::nullopt);
  for (auto [name, file] : std::views::zip(names, change.added)) {
    image().Add(name, file.bytes, file.attributes);
    name.insert(0, image().location());
  }
  for (const SourceFile& source : change.sources) merged_.insert(source.file.name);
  return names;
}

void PointerSwap::PointAtImage(const std::vector<DataFile>& files) {
  CopyToImage(files);
  const auto is_as_it_was = [&] {
    const std::vector<DataFile> now =
        ListAllDataFiles(run_.StoreOf(origin_), run_.requests(), origin_.prefix);
    return std::ranges::equal(now, files, AreSame);
  };
  // The record comes first: from then on, no successor deletes the image within its grace.
  Save(Phase::kAtImage, std::nullopt);
  const auto [missing, foreign, etags] = image().Compare();
  if (!missing.empty() || !is_as_it_was()) {
    Save(Phase::kReturned, std::nullopt);
    RemoveImage();
    throw Error(
        ErrorKind::kFailed,
        fmt::format("gave up the pointer swap of {}, and changed nothing there: {}", origin_.ToString(),
                    missing.empty() ? "its files changed meanwhile; run again when it is no longer written"
                                    : missing + " has gone; run again"));
  }
  for (const auto& [name, etag] : etags) record_.value().files.at(name).etag = etag;
  Save(Phase::kAtImage, std::nullopt);
  is_building_ = false;
  Move(image().location(), pointer_.location);
  Save(Phase::kAtImage, run_.clock().Now());
}

void PointerSwap::PointBack() {
  CheckImageUntouched();
  Save(Phase::kReturned, std::nullopt);
  Move(record_.value().origin, "");
  Save(Phase::kReturned, run_.clock().Now());
}

void PointerSwap::Abandon() {
  const bool at_own_image = record_ && AreSameLocation(pointer_.location, image().location());
  if (at_own_image) Save(Phase::kReturned, std::nullopt);
  if (at_own_image || is_at_image())
    Move(at_own_image ? record_.value().origin : std::string(pointer_.origin), "");
  if (at_own_image) {
    Save(Phase::kReturned, run_.clock().Now());
  } else {
    Forget();
  }
}

std::string PointerSwap::Note() const { return record_ ? NoteOf(*record_) : "the pointer swap is over"; }

void PointerSwap::Save(Phase phase, std::optional<Time> since) {
  PointerRecord& record = record_.value();
  record.phase = phase;
  record.since = since;
  record.nonce = run_.random().Id(24);
  if (const auto etag = journal_.store().Put(
          key(), Encode(record), etag_.empty() ? Precondition::Absent() : Precondition::Matches(etag_))) {
    etag_ = *etag;
    return;
  }
  // A retry is refused by its own first try, if only the reply to that was lost.
  const auto stored = ReadPointerRecord(journal_);
  if (!stored || stored->first.nonce != record.nonce) {
    throw Error(ErrorKind::kHeld, "another run has taken over the pointer swap of " + origin_.ToString());
  }
  etag_ = stored->second;
}

void PointerSwap::Forget() {
  if (!record_) return;
  const Deletion record{key(), etag_};
  if (journal_.store().Delete({&record, 1}).front() == DeleteStatus::kDenied)
    throw Error(ErrorKind::kDenied,
                "may not delete " + journal_.state().UriOf(key()) + "; allow that, and run again");
  record_.reset();
  etag_.clear();
}

void PointerSwap::CopyToImage(const std::vector<DataFile>& files) {
  std::vector<DataFile> unmerged = files;
  std::erase_if(unmerged, [&](const DataFile& file) { return merged_.contains(file.name); });
  if (unmerged.empty()) return;
  for (const DataFile& file : unmerged) record_.value().files[file.name] = {file.size};
  Save(Phase::kBuilding, std::nullopt);
  ObjectStore& store = run_.StoreOf(origin_);
  run_.requests().ParallelFor(unmerged.size(), kCopiesAtOnce, [&](size_t i) {
    const DataFile& file = unmerged[i];
    const std::string key = origin_.prefix + file.name;
    GetResult original = store.Get({key, file.etag, file.size, run_.TempDir()});
    // The image then lacks it, and no reader is sent there.
    if (original.status != GetStatus::kOk) return;
    if (original.has_tags) original.attributes.tags = store.GetTags(key);
    image().Add(file.name, original.body, original.attributes);
  });
}

void PointerSwap::Move(const std::string& to, const std::string& origin) {
  if (!catalog_.MovePointer(table_, values_, pointer_.location, to, origin))
    Conflict("its place in the catalog has just been changed by another", "Check that");
  pointer_ = {.location = to, .origin = origin};
}

void PointerSwap::RemoveImage() {
  if (const std::string foreign = image().Remove(); !foreign.empty())
    Conflict(foreign + " was written to its image", "No query sees its rows: move it to the partition");
  Forget();
}

// A writer that follows the catalog has changed the image and not the origin. Going back would undo that.
void PointerSwap::CheckImageUntouched() const {
  const auto [missing, foreign, etags] = image().Compare();
  if (!foreign.empty()) Conflict(foreign + " was written to its image", "Move it to the partition");
  if (!missing.empty())
    Conflict(missing + " was deleted from its image", "Put the partition's own files right");
}

void PointerSwap::Conflict(const std::string& cause, std::string_view remedy) const {
  throw Error(ErrorKind::kConflict,
              fmt::format("the pointer swap of {} cannot go on: {}. {}, then run again, or end the swap with "
                          "'lakepack recover {} --abandon'",
                          origin_.ToString(), cause, remedy, table_.ToString()));
}

}  // namespace lakepack::glue
