#include "server/serve.h"

int main(int argc, char** argv) { return sluice::server::Serve(argc, argv); }
