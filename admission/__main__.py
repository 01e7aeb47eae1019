from admission.cli import main

main(prog_name="admission")
