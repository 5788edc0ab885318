from gemmdock._command import main

main()
