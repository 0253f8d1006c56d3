from lapel_edge.cli import main

main()
