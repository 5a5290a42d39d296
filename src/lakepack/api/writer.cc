#include "lakepack/api/planned_run.h"
#include "lakepack/client.h"
#include "lakepack/commands/write/write_inputs.h"
#include "lakepack/report/json.h"
#include "lakepack/report/text.h"

namespace lakepack {

struct Writer::State {
  State(const Settings& settings, WriteOptions options)
      : run(settings.Start()),
        writer(run, std::move(options)),
        inputs(run, writer),
        check(settings.request.check) {}

  // Part of a batch may be in the write-ahead log once a call has failed, so the batch can no longer be
  // whole.
  void Take(const std::function<void()>& read) {
    const std::scoped_lock lock(mutex);
    Require(!closed, "the writer is closed");
    try {
      read();
    } catch (const std::exception& error) {
      if (!writer.options().settings.batch_id.empty()) failure = AsError(error);
      throw;
    }
  }

  RunReport Close() {
    const std::scoped_lock lock(mutex);
    Require(!std::exchange(closed, true), "the writer is closed");
    const WriteResult result = inputs.Close(failure);
    JsonReport document("write", {"plan", "result"});
    document.SetRecords(result.records);
    return Finish(ReportOf(result.run, SummaryText(writer.options(), result), &document), run, document);
  }

  Run run;

  TableWriter writer;
  WriteInputs inputs;
  const bool check;
  std::mutex mutex;
  std::optional<Error> failure;
  bool closed = false;
};

Writer Client::Write(const WriteRequest& request) const {
  return Writer(
      std::make_shared<Writer::State>(Resolve<Settings>(settings_), Resolve<WriteOptions>(request)));
}

void Writer::Write(ArrowArrayStream* stream) const {
  state_->Take([&] { state_->inputs.ReadArrow("the Arrow stream", columnar::Import(stream)); });
}

void Writer::Write(std::string_view bytes) const {
  state_->Take([&] { state_->inputs.ReadBytes("the records", Blob(bytes)); });
}

void Writer::WriteFile(const std::string& name) const {
  state_->Take([&] { state_->inputs.Read({name}); });
}

uint64_t Writer::count() const {
  const std::scoped_lock lock(state_->mutex);
  return state_->inputs.count();
}

void Writer::Stop() const { state_->run.stop().Request(); }

RunReport Writer::Close() const { return Checked(state_->Close(), state_->check); }

RunReport Writer::Abort() const {
  state_->Take([&] {
    if (!state_->writer.options().settings.batch_id.empty())
      state_->failure = Error(ErrorKind::kFailed, "the batch was aborted");
  });
  return state_->Close();
}

}  // namespace lakepack
