from tagstream_services.cli import main

main(prog_name="tagstream")
