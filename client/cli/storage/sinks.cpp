#include "client/cli/storage/sinks.h"

#include <set>
#include <utility>

#include "client/cli/server_link.h"
#include "client/cli/storage/local/local_sink.h"
#include "client/cli/storage/names.h"
#include "client/cli/storage/s3/bucket_sink.h"

namespace sluice::cli {

Sinks::Sinks(const FilterCommand& command, Inputs& inputs, const Sink::Done& done) {
  std::set<std::filesystem::path> old_folders;
  for (const Output* output : command.outputs())
    old_folders.insert(destinations_.emplace_back(command, *output, inputs).old_folder());
  committer_ = std::make_unique<Committer>(std::move(old_folders), UsefulThreads(), done);
  for (Destination& destination : destinations_) {
    const Output& output = destination.output();
    sinks_.push_back(IsBucketUrl(output.output)
                         ? MakeBucketSink(command, output, inputs, done)
                         : MakeLocalSink(command, destination, *committer_, done));
  }
}

Status Sinks::Finish() {
  Status first;
  for (const std::unique_ptr<Sink>& sink : sinks_) {
    if (Status status = sink->Finish(); first.ok()) first = std::move(status);
  }
  return first;
}

}  // namespace sluice::cli
