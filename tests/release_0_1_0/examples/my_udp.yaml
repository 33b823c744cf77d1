adapters: {box: {type: udp, port: 5005}}
sensors: {wheels: {from: box}}
plugins: {overspeed: {file: overspeed.py}}
actuators: {warning: {to: box, plugins: [overspeed]}}
