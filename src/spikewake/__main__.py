from spikewake.cli import main

main(prog_name="spikewake")
